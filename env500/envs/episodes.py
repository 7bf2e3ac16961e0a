"""Starting an episode and taking one step of it: the kernels behind every environment."""

from env500.engine.actions import PASS
from env500.engine.conditions import force_calls, set_scene
from env500.engine.deal import has_next_hand, next_hand, place_deals, start_match
from env500.engine.jit import batch_kernel, inline, kernel
from env500.engine.moves import in_set, legal_set, make_move
from env500.engine.native import Array, count, first_bit, overwrite
from env500.engine.seats import NOBODY
from env500.engine.state import OVER, State
from env500.envs.curriculum import deal_into_contract, is_last_chance
from env500.envs.rewards import bidders_lead, pay_forfeit, pay_hand, pay_tricks
from env500.envs.settings import FirstHands, Settings, Setup, Staging
from env500.game.view import take
from env500.lookahead.outcomes import deal_from_table, settle_from_table

# What a step has led to. From TERMINATED on, the episode is over.
SAME_HAND, NEXT_HAND, TERMINATED, TRUNCATED, FORFEITED = range(5)

MOST_EMPTY_HANDS = 2_000


@inline
def advance(
    setup: Setup,
    outcomes: Array,
    staging: Staging,
    state: State,
    action: int,
    rewards: Array,
    finished: State,
) -> int:
    """Make a move, add what it pays to each seat's reward, and say what it has led to.

    The action must be allowed, unless the setup has forfeits. A hand that it ends is copied to
    `finished`, before the next is dealt.
    """
    if setup.forfeits and not is_allowed(setup, state, action):
        return _forfeit(setup, state, rewards)
    lead = bidders_lead(state) if setup.trick_reward else 0
    make_move(state, action)
    if setup.skip_forced:
        _make_forced_moves(state)
    if setup.trick_reward:
        pay_tricks(setup, state, lead, rewards)
    settle_from_table(state, outcomes)
    return end_step(setup, outcomes, staging, state, rewards, finished)


@inline
def end_step(
    setup: Setup, outcomes: Array, staging: Staging, state: State, rewards: Array, finished: State
) -> int:
    """The rest of `advance`, once the moves are made."""
    if state.phase != OVER:
        return SAME_HAND
    overwrite(finished, state)
    return _close_hand(setup, outcomes, staging, state, rewards)


@kernel
def _close_hand(
    setup: Setup, outcomes: Array, staging: Staging, state: State, rewards: Array
) -> int:
    pay_hand(setup, state, rewards)
    if has_next_hand(state, setup.max_hands):
        next_hand(state)
        _begin_hand(setup, outcomes, staging, state)
        return NEXT_HAND
    return TERMINATED if setup.single_hand or state.match_winner != NOBODY else TRUNCATED


@kernel
def _forfeit(setup: Setup, state: State, rewards: Array) -> int:
    pay_forfeit(setup, state, rewards)
    state.phase = OVER
    state.seat = NOBODY
    return FORFEITED


@kernel
def _make_forced_moves(state: State) -> None:
    first, bits = legal_set(state)
    while count(bits) == 1:
        make_move(state, first + first_bit(bits))
        first, bits = legal_set(state)


@inline
def allowed_set(setup: Setup, state: State) -> tuple[int, int]:
    """As `legal_set`, less the pass that `must_bid` forbids."""
    first, bits = legal_set(state)
    return first, bits & ~(int(setup.must_bid and is_last_chance(state)) << PASS)


@inline
def is_allowed(setup: Setup, state: State, action: int) -> bool:
    first, bits = allowed_set(setup, state)
    return in_set(first, bits, action)


@inline
def start_episode(setup: Setup, outcomes: Array, staging: Staging, state: State, key: int) -> None:
    """Deal the first hand of the match that has this key, under any scenario."""
    overwrite(state.rules, setup.rules)
    start_match(state, key)
    if staging is not None:
        for conditions in staging:
            set_scene(conditions, state)
    _begin_hand(setup, outcomes, staging, state)
    if staging is not None:
        for conditions in staging:
            force_calls(conditions, state)


@inline
def _begin_hand(setup: Setup, outcomes: Array, staging: Staging, state: State) -> None:
    """What the settings do to a hand that has just been dealt."""
    deal_from_table(state, outcomes)
    if staging is not None:
        deal_into_contract(state, setup.contract_limits)


def fix_first_hands(settings: Settings, states: Array, rows: Array, given: FirstHands) -> None:
    """In rows whose episodes have just started, put the deals and scores that a user gave."""
    if given.deals is not None:
        fresh = take(states, rows)
        place_deals(fresh, *(part[rows] for part in given.deals))
        if settings.staging is not None:
            _deal_into_contracts(settings.setup, fresh)
        states[rows] = fresh
    if given.scores is not None:
        states["scores"][rows] = given.scores[rows]


@batch_kernel
def _deal_into_contracts(setups: Array, states: Array) -> None:
    for row in range(len(states)):
        deal_into_contract(states[row], setups[0].contract_limits)


def no_decision() -> RuntimeError:
    return RuntimeError(
        f'the learner had no decision in {MOST_EMPTY_HANDS:,} hands: with learn="play" some agent '
        'has to bid, and with learn="bidding" not all hands can be put into contracts'
    )
