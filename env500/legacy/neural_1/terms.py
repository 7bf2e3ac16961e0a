"""Which of the card network's outputs add up to each legal play's score."""

from env500.encodings.feature import Feature
from env500.encodings.suit_roles import all_by_role, by_role, lane, suits_by_place
from env500.engine.actions import FIRST_CARD
from env500.engine.cards import BEATEN_BY, CARDS, SUITS, holds
from env500.engine.jit import inline
from env500.engine.moves import legal_set
from env500.engine.native import Array, count, first_bit, last_bit
from env500.engine.play import suit_led_by
from env500.legacy.neural_1.reading import MOST_PLAYS, Reading

# Each place has four groups of outputs, and a card takes one from each.
_BY_DEPTH, _BY_HEIGHT, _IN_HAND, _IN_TRICK, _PER_PLACE = 0, 14, 22, 30, 36
_GROUPS = 4
_JOKER_OUTPUTS = SUITS * _PER_PLACE  # without trumps
_OUTPUTS = _JOKER_OUTPUTS + _PER_PLACE


@inline
def _write_card(seen: Reading, card: int, place: int, winners: int, terms: Array) -> None:
    rank = first_bit(lane(by_role(seen.roles, 1 << card), place))
    still_out, own = lane(all_by_role(seen.roles), place), lane(seen.hand, place)
    lower, winning = (1 << rank) - 1, lane(winners, place)
    wins = holds(winning, rank)
    nearest = first_bit(winning) if wins else last_bit(own & ~winning)
    in_trick = 1 + 2 * wins + (rank == nearest) if seen.state.trick_size else 0
    base = place * _PER_PLACE
    terms[0] = base + _BY_DEPTH + count(still_out >> (rank + 1))
    terms[1] = base + _BY_HEIGHT + min(count(still_out & ~own & lower), 7)
    terms[2] = base + _IN_HAND + 2 * min(count(own & lower), 3) + (rank == last_bit(own))
    terms[3] = base + _IN_TRICK + in_trick


def _write_terms(seen: Reading, out: Array) -> None:
    view = seen.state
    first, plays = legal_set(view)
    if first != FIRST_CARD or view.seat != seen.me:
        plays = 0
    beating = BEATEN_BY[view.trump, view.winning_card] if view.trick_size else 0
    winners = by_role(seen.roles, plays & beating)
    for slot in range(MOST_PLAYS):
        play, terms = first_bit(plays), out[_GROUPS * slot :]
        suit = suit_led_by(view.trump, play) if plays else SUITS
        place = min(first_bit(suits_by_place(seen.roles, 1 << suit, 1)), SUITS)
        if place < SUITS and play < CARDS:
            _write_card(seen, play, place, winners, terms)
        else:
            for group in range(_GROUPS):
                terms[group] = _JOKER_OUTPUTS + _GROUPS * place + group
        plays &= plays - 1


TERMS = Feature(
    "terms",
    _GROUPS,
    "for each card slot, the outputs that add up to its logit",
    fill=_write_terms,
    rows=[f"legal:{slot}" for slot in range(MOST_PLAYS)],
    high=_OUTPUTS - 1,
    phase="play",
)
