"""How many tricks a hand is worth, before the kitty."""

from env500.agents.players.rules.judgement import Judgement
from env500.agents.players.rules.misere import suit_danger
from env500.engine.cards import BY_DEPTH, JOKER, NO_TRUMP, SUITS, holds, suit_cards, trumps
from env500.engine.jit import inline, kernel
from env500.engine.native import count

_RUFFING_LENGTH = 4
_JOKER_AND_BOWERS = 3


@inline
def has_top(hand: int, trump: int, suit: int, depth: int) -> bool:
    """Whether the hand holds the suit's highest card (depth 0), its second, and so on."""
    return holds(hand, BY_DEPTH[trump, suit, depth])


@kernel
def hand_tricks(judge: Judgement, hand: int, strain: int) -> float:
    """The tricks that the hand's side should take, if it wins the auction in this strain."""
    return (
        _no_trump_tricks(judge, hand) if strain == NO_TRUMP else _suit_tricks(judge, hand, strain)
    )


@inline
def _suit_tricks(judge: Judgement, hand: int, trump: int) -> float:
    length = count(hand & trumps(trump))
    tricks = judge.suit_base + judge.trump * length
    tricks += judge.joker * has_top(hand, trump, trump, 0)
    tricks += judge.right_bower * has_top(hand, trump, trump, 1)
    tricks += judge.left_bower * has_top(hand, trump, trump, 2)
    tricks += judge.trump_ace * has_top(hand, trump, trump, 3)
    tricks += judge.trump_king * has_top(hand, trump, trump, 4)
    tops = 0
    for depth in range(_JOKER_AND_BOWERS):
        tops += has_top(hand, trump, trump, depth)
    tricks += judge.solid_trumps * max(0, tops - 1)
    for suit in range(SUITS):
        if suit != trump:
            cards = count(hand & suit_cards(trump, suit))
            ace, king = has_top(hand, trump, suit, 0), has_top(hand, trump, suit, 1)
            tricks += judge.side_ace * ace + judge.side_king * (king & (cards > 1))
            tricks += judge.touching_honour * (king & (ace | has_top(hand, trump, suit, 2)))
            tricks += judge.side_length * max(0, cards - 2)
            tricks += judge.void * ((cards == 0) & (length >= _RUFFING_LENGTH))
    return tricks


@inline
def _no_trump_tricks(judge: Judgement, hand: int) -> float:
    tricks = judge.no_trump_base + judge.no_trump_joker * holds(hand, JOKER)
    for suit in range(SUITS):
        cards = count(hand & suit_cards(NO_TRUMP, suit))
        ace = has_top(hand, NO_TRUMP, suit, 0)
        king = has_top(hand, NO_TRUMP, suit, 1) & (cards > 1)
        queen = has_top(hand, NO_TRUMP, suit, 2) & (cards > 2)
        tricks += judge.no_trump_ace * ace + judge.no_trump_king * king
        tricks += judge.no_trump_queen * queen + judge.no_trump_touching * (king & (ace | queen))
        tricks += judge.no_trump_length * max(0, cards - 3) * (ace + king + queen) / 2
        tricks += judge.unstopped_suit * (not (ace | king | queen))
    return tricks


@kernel
def misere_safety(judge: Judgement, hand: int, pack: int) -> float:
    """Above zero when misère is more likely to be made than not."""
    danger = 0.0
    for suit in range(SUITS):
        danger += suit_danger(hand & suit_cards(NO_TRUMP, suit), pack & ~hand)
    return (
        judge.misere_base - judge.misere_danger * danger - judge.misere_joker * holds(hand, JOKER)
    )
