"""Why an action is not legal, in words. The engine decides; this only explains."""

from collections.abc import Iterable

from env500.engine.actions import FIRST_CARD, FIRST_JOKER_LEAD, MISERE, OPEN_MISERE
from env500.engine.auction import SIXES
from env500.engine.cards import JOKER, NO_SUIT, NO_TRUMP, SUIT_CARDS
from env500.engine.native import Array
from env500.engine.state import BID, DISCARD, OVER
from env500.engine.values import outranking
from env500.game.deal import pack_fault
from env500.game.notation import (
    ACTIONS,
    SUIT_WORDS,
    IllegalActionError,
    NotationError,
    card_names,
    read_action,
)
from env500.game.position import Position, legal_in
from env500.game.rules import Rules, pack_for


def refusal(packed: Array, action: int, prefix: str = "") -> ValueError:
    """The error for an integer that is not a legal action in a one-record state or view."""
    try:
        read_action(action, bidding=False)
    except NotationError as error:
        return NotationError(f"{prefix}{error}")
    position = Position()
    position.states = packed
    return IllegalActionError(f"{prefix}{ACTIONS[action]} is not legal: {_why(position, action)}")


def _listed(actions: Iterable[int]) -> str:
    return ", ".join(ACTIONS[action] for action in actions)


def _why(position: Position, action: int) -> str:
    phase = position.state["phase"]
    if phase == OVER:
        return "the game is over"
    if phase == BID:
        return _why_not_call(position, action)
    if action < FIRST_CARD:
        wanted = "discard" if phase == DISCARD else "play"
        return f"the auction is over, so {wanted} one of {_listed(legal_in(position.states))}"
    return _why_not_card(position, action)


def _why_not_call(position: Position, action: int) -> str:
    rules = position.rules
    bids = by_rank(rules, legal_in(position.states))[1:]
    instead = f"pass or bid {ACTIONS[bids[0]]} or more" if bids else "only a pass is left"
    if bids and rules.is_small:
        instead = f"pass or bid {' or '.join(ACTIONS[bid] for bid in bids)}"
    if action >= FIRST_CARD:
        return f"it is a card and the auction is on; {instead}"
    if not (pack_for(rules).calls >> action) & 1:
        return f"these rules have no {ACTIONS[action]}; {instead}"
    if action >= MISERE and not rules.misere:
        return f"these rules have no misère; {instead}"
    if action == OPEN_MISERE and not rules.open_misere:
        return f"these rules have no open misère; {instead}"
    standing = int(position.state["contract"])
    if (outranking(position.state["rules"], standing) >> action) & 1:
        if (SIXES >> action) & 1:
            return f"a six is an inkle, which must be one of the first two calls; {instead}"
        if rules.is_small:
            return f"these rules do not let it open the auction; {instead}"
        seven = "7S or higher" if rules.chart == "avondale" else "seven tricks or more"
        return f"it needs a standing bid of {seven}; {instead}"
    return f"it does not outrank {position.contract}{_ranks(rules, action, standing)}; {instead}"


def _ranks(rules: Rules, bid: int, standing: int) -> str:
    """How the options have changed the usual order."""
    if OPEN_MISERE in (bid, standing) and rules.open_misere_value == 500:
        return " (open misère is worth 500 and ranks as 490)"
    if rules.chart == "original" and max(bid, standing) < MISERE:
        values = rules.call_values()
        return f" (on the original chart it is worth {values[bid]}, against {values[standing]})"
    return ""


def by_rank(rules: Rules, calls: Iterable[int]) -> list[int]:
    """From the pass upwards."""
    record = rules.record()
    return sorted(calls, key=lambda call: -outranking(record, call).bit_count())


def _why_not_card(position: Position, action: int) -> str:
    record = position.state
    seat, trump, led = record["seat"], record["trump"], record["led_suit"]
    hand = int(record["hands"][seat])
    card = min(action - FIRST_CARD, JOKER)
    if not (hand >> card) & 1:
        held = ", ".join(card_names(hand, trump))
        why = pack_fault(1 << card, position.rules)
        return f"{why or f'seat {seat} does not hold it'}; the hand is {held}"
    on_lead = record["phase"] != DISCARD and led == NO_SUIT
    if action >= FIRST_JOKER_LEAD and not (on_lead and trump == NO_TRUMP):
        return "a suit is named only when the joker is led without trumps; the card is JOKER"
    if on_lead:
        return _why_not_joker_lead(position, action)
    following = ", ".join(card_names(hand & int(SUIT_CARDS[trump, led]), trump))
    if not following:
        return f"you cannot follow {SUIT_WORDS[led]}, so in a misère you must play the JOKER"
    return f"{SUIT_WORDS[led]} were led and you hold {following}"


def _why_not_joker_lead(position: Position, action: int) -> str:
    leads = _listed(lead for lead in legal_in(position.states) if lead >= FIRST_JOKER_LEAD)
    if not leads:
        return "every suit has been led, so the joker can be led only to the last trick"
    if action < FIRST_JOKER_LEAD:
        return f"name a suit to lead the joker: {leads}"
    suit = SUIT_WORDS[action - FIRST_JOKER_LEAD]
    return f"{suit} have been led before, so lead the joker as another suit: {leads}"
