"""Samples of the unseen cards that make sense of the calls and discards, as the baseline's."""

from env500.agents.players.club.bidding import choose_call
from env500.agents.players.club.judgement import Judgement
from env500.agents.players.club.kitty import choose_discard
from env500.engine.actions import FIRST_CARD, PASS
from env500.engine.auction import discard
from env500.engine.cards import KITTY_SIZE, SUITS, holds, suit_cards
from env500.engine.chance import draw
from env500.engine.contracts import column_of
from env500.engine.jit import kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, count, first_bit, local_copy, overwrite
from env500.engine.seats import SEATS
from env500.engine.state import BID, DISCARD, PLAY, State
from env500.engine.views import call_count, is_exposed, look
from env500.search.sampler import rewind, sample

TRIES = 30  # deals drawn for each one kept
# How badly a sample fits when the baseline would have done otherwise.
_OTHER_LEVEL, _DID_NOT_BID, _OTHER_STRAIN, _ODD_DISCARDS = 1, 2, 4, 4


@kernel
def plausible_sample(
    judge: Judgement, view: State, ways: Array, key: int, tries: int, best: State
) -> None:
    """Fill `best` with the best fit of `tries` uniform samples."""
    trial, least = local_copy(view), 1000
    hidden_discards = view.phase == PLAY and view.viewer != view.bidder and not is_exposed(view)
    for attempt in range(tries):
        sample(view, ways, draw(key, attempt), trial)
        misfit = _ODD_DISCARDS if hidden_discards and not rediscard(trial) else 0
        misfit += _call_misfit(judge, trial, view.viewer, least - misfit)
        if misfit < least:
            least = misfit
            overwrite(best, trial)
            if misfit == 0:
                return


@kernel
def rediscard(state: State) -> bool:
    """Have the bidder throw what the baseline would, unless the play so far rules that out."""
    bidder, then = state.bidder, local_copy(state)
    then.phase, then.viewer, then.discards = DISCARD, bidder, 0
    then.hands[bidder] |= state.played[bidder] | state.discards
    for seat in range(SEATS):
        then.played[seat] = 0
    for _ in range(KITTY_SIZE):
        discard(then, choose_discard(then))
    hand, thrown = then.hands[bidder] & ~state.played[bidder], then.discards
    if count(hand) != count(state.hands[bidder]):
        return False
    for suit in range(SUITS):
        if holds(state.voids[bidder], suit) and hand & suit_cards(state.trump, suit):
            return False
    state.hands[bidder], state.discards = hand, thrown
    for place in range(KITTY_SIZE):
        state.moves[call_count(state) + place] = FIRST_CARD + first_bit(thrown)
        thrown &= thrown - 1
    return True


@kernel
def _call_misfit(judge: Judgement, state: State, viewer: int, limit: int) -> int:
    """How far other seats' calls are from the baseline's with these cards, up to `limit`."""
    replay, view = local_copy(state), local_copy(state)
    rewind(replay)
    misfit = 0
    while replay.move_count < state.move_count and replay.phase == BID and misfit < limit:
        call = state.moves[replay.move_count]
        if replay.seat != viewer:
            look(replay, replay.seat, view)
            expected = choose_call(judge, view)
            if expected != call:
                alike = expected != PASS and column_of(call) == column_of(expected)
                misfit += _DID_NOT_BID if call == PASS else _OTHER_LEVEL if alike else _OTHER_STRAIN
        make_move(replay, call)
    return misfit
