"""Every reward that an environment pays. Each `pay_` kernel adds to an array by seat."""

from env500.engine.actions import is_misere
from env500.engine.jit import inline
from env500.engine.native import Array
from env500.engine.packs import hand_size
from env500.engine.play import bidders_tricks, is_attacking, tricks_played
from env500.engine.scoring import TARGET, TRICK_VALUE, margin, zero_sum
from env500.engine.seats import NOBODY, side_of
from env500.engine.state import State
from env500.engine.values import highest_value
from env500.envs.settings import REWARDS, Setup

_MARGIN = REWARDS.index("margin")
_POINTS = REWARDS.index("points")


@inline
def pay_hand(setup: Setup, state: State, rewards: Array) -> None:
    """For the hand that has just been scored."""
    for seat in range(len(rewards)):
        side = side_of(state.rules, seat)
        if setup.reward == _MARGIN:
            rewards[seat] += margin(state, side) / TARGET
        elif setup.reward == _POINTS:
            rewards[seat] += state.points[side]
        elif state.match_winner != NOBODY:
            rewards[seat] += zero_sum(state, 1.0, state.match_winner == side)


@inline
def bidders_lead(state: State) -> int:
    """How many more tricks the bidder's side has taken than its defenders."""
    return 2 * bidders_tricks(state) - tricks_played(state)


@inline
def pay_tricks(setup: Setup, state: State, lead_before: int, rewards: Array) -> None:
    """The `trick_reward`, for the tricks won since the bidder had that lead."""
    if not is_misere(state.contract):
        earned = setup.trick_reward * (bidders_lead(state) - lead_before)
        for seat in range(len(rewards)):
            rewards[seat] += zero_sum(state, earned, is_attacking(state, seat))


@inline
def pay_forfeit(setup: Setup, state: State, rewards: Array) -> None:
    """For a forfeit by the seat to act.

    The offenders get the worst result of every hand that could still have been played, so
    that forfeiting is never a way out of a bad position.
    """
    hands_left = setup.max_hands - state.hand_number
    all_tricks = hand_size(state.rules)
    worst_points = -highest_value(state.rules)
    for seat in range(len(rewards)):
        offends = side_of(state.rules, seat) == side_of(state.rules, state.seat)
        sign = zero_sum(state, 1.0, offends)
        tricks = sign * hands_left * all_tricks * -setup.trick_reward
        if setup.reward == _MARGIN:
            hands = sign * hands_left * (worst_points - TRICK_VALUE * all_tricks) / TARGET
        elif setup.reward == _POINTS:
            hands = hands_left * worst_points if offends else 0
        else:
            hands = -sign
        rewards[seat] += tricks + hands
