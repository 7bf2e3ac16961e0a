import pytest

import env500
from env500 import Game, IllegalActionError, NotationError, Views, position
from env500.agents import load
from tests.helpers import mixed_positions, play

HAND = "JOKER HJ HA H9 H7 SA S6 CK C5 DT"
TYPED = [
    "joker hj ha h9 h7 sa s6 ck c5 d10",
    "Joker, J♥, A♥, 9♥, 7♥, A♠, 6♠, K♣, 5♣, 10♦",
    "JK JH AH 9H 7H AS 6S KC 5C TD",
    "♥ A J 9 7  ♠ A 6  ♣ K 5  ♦ 10  Joker",
    "♥️AJ97 ♠️A6 ♣️K5 ♦️10 🃏",
    "♥A J 9 7 ♠A 6 ♣K 5 ♦T jkr",
    "Hearts: A, J, 9, 7\nSpades: A, 6\nClubs: K, 5\nDiamonds: 10\nJoker\n",
    "H:AJ97 | S:A6 | C:K5 | D:T | JOKER",
    "AJ97h A6s K5c Td joker",
    "A J 9 7 ♥ A 6 ♠ K 5 ♣ 10 ♦ joker",
    "HJ AH H9 7H SA 6S CK 5C DT JOKER",
    "joker, jack of hearts, ace of hearts, nine of hearts, 7 of hearts, ace of spades, "
    "six of spades, king of clubs, five of clubs and ten of diamonds",
    "['JOKER', 'HJ', 'HA', 'H9', 'H7', 'SA', 'S6', 'CK', 'C5', 'DT']",
    "\ufeffJOKER\u00a0HJ\tHA;H9;H7-SA-S6/CK/C5 DT.",
    HAND.split(),
    ["Joker", "♥AJ97", "♠ A 6", "K5♣", "ten of diamonds"],
    "joker, HJ, H9, H7, HA, the ace of spades, S6, CK, C5, DT",
    "joker, AH JH 9H 7H, spades: A 6, clubs: K 5, TD",
    "joker, AH JH 9H 7H, ♠ A 6, K♣ 5♣ 10♦",
    "DT, joker, A J 9 7 of hearts, A 6 of spades, K 5 of clubs",
    "10D joker ♥ AJ97 ♠ A6 ♣ K5",
    "JK ♥ AJ97 + ♠ A6 & ♣ K5 • ♦ 10",
    "♥ AJ97 ♠ A6 ♣ K5, 10 ♦, JK",
]


@pytest.mark.parametrize("typed", TYPED, ids=ascii)
def test_a_hand_is_the_same_however_it_is_typed(typed):
    assert position(typed) == position(HAND)
    assert set(position(typed).hand) == set(HAND.split())


def test_a_void_may_be_written_and_jk_after_a_suit_is_two_cards():
    hand = position("S: - H: JK C: AQT98 D: void ♦ 4 5 6").hand
    assert set(hand) == {"HJ", "HK", "CA", "CQ", "CT", "C9", "C8", "D4", "D5", "D6"}


@pytest.mark.parametrize(
    ("typed", "card"),
    [
        ("♠ A6 ♥ AQ97 ♣ K65 ♦ - JK", "JOKER"),
        ("♠ A6 ♥ AQ97 ♣ K65 ♦ void, JK", "JOKER"),
        ("AQ97 ♥, JK ♠, K65 ♣, 4 ♦", "SK"),
        ("JK of spades, AQ97 of hearts, K65 of clubs, 4 of diamonds", "SK"),
    ],
)
def test_jk_is_whichever_makes_sense(typed, card):
    assert card in position(typed).hand


def test_the_joker_names_a_suit_only_where_it_can():
    hand = HAND.replace("JOKER", "D4")
    assert position(hand, moves="7H p p p joker ♥ 5").trick[1].action == "H5"
    assert position(hand, moves="7NT p p p joker hearts").led_suit == "H"


@pytest.mark.parametrize("scores", ["450,-300", "450, - 300", "450 to \u2212300", "(450 -300)"])
def test_a_minus_in_the_scores_is_kept(scores):
    assert position(HAND, scores=scores).scores == (450, -300)


@pytest.mark.parametrize(
    "moves",
    [
        "6S, no bid, 7NT",
        "6s, pass, 7nt",
        "six spades - P - 7 no trumps",
        "6♠ > Pass > 7N",
        ["6S", 0, "7NT"],
    ],
)
def test_calls_are_the_same_however_they_are_typed(moves):
    assert position(HAND, moves=moves) == position(HAND, 3, 3, "6S PASS 7NT")


def from_what_it_knows(view, dealt, **changes):
    known = {"seat": view.seat, "dealer": view.dealer, "moves": view.history}
    known |= {"scores": view.scores, "rules": view.rules, "kitty": view.kitty or None}
    return position(dealt, **known | {"open_hand": view.open_hand or None} | changes)


@pytest.mark.parametrize("count", [30, pytest.param(300, marks=pytest.mark.soak)])
def test_it_is_the_view_that_a_real_game_gives(count):
    exposed = play(Game(seed=2), "7S OPEN_MISERE PASS PASS PASS")
    for _ in range(5):
        exposed.play(exposed.legal_actions()[0])
    phases = set()
    for game in [*mixed_positions(5, count, every=7), exposed]:
        for seat in range(game.rules.players):
            real = game.view(seat)
            made = from_what_it_knows(real, game.deal.hands[seat])
            phases.add((made.phase, bool(made.open_hand)))
            assert (str(made), made.history, made.voids) == (str(real), real.history, real.voids)
            assert made._repr_svg_() == real._repr_svg_()
            for encoding in ("roles", "tokens"):
                ours, theirs = (Views([view]).encode(encoding) for view in (made, real))
                assert (ours.observation == theirs.observation).all()
                assert (ours.action_mask == theirs.action_mask).all()
    assert phases == {("bid", False), ("discard", False), ("play", False), ("play", True)}


def test_others_discards_may_be_left_out_or_marked():
    left_out = position(HAND, moves="7S P P P SJ S5")
    assert left_out == position(HAND, 2, 3, "7S P P P ? ? ? SJ S5")
    assert (left_out.phase, left_out.led_suit) == ("play", "S")


@pytest.mark.parametrize("name", ["rules", "neural", "search:2", "simulate:32", "champion:8"])
def test_an_agent_takes_it(name):
    bidder = {"seat": 0, "kitty": "S5 C6 D4"}
    for known in ({"moves": "6S"}, {"moves": "7H P P P"} | bidder, {"moves": "7S P P P SJ S5"}):
        view = position(HAND, **known)
        assert load(name).choose(view) in view.legal_actions()


FAULTS = [
    ({"hand": HAND[6:]}, ValueError, "9 cards"),
    ({"hand": HAND + " D4"}, ValueError, "11 cards"),
    ({"hand": HAND.replace("H9", "ah")}, ValueError, "HA twice"),
    ({"hand": HAND.replace("S6", "S4")}, NotationError, "'S4' is not a card"),
    ({"hand": HAND.replace("S6", "Z6")}, NotationError, "'Z6' is not a card"),
    ({"hand": "A K Q J T 9 8 7 6 5"}, NotationError, "has no suit"),
    ({"hand": HAND * 100}, ValueError, "up to 2,000 characters"),
    ({"rules": "american"}, ValueError, "not S6, C5"),
    ({"hand": "♥ A J ♠ A 6 5 ♣ K 5 6 7 8 ♦"}, NotationError, "'♦' has no ranks"),
    ({"hand": "HJ A 9 7 of spades CK C5 C6 C7 D4 D5"}, NotationError, "not clear which suit"),
    ({"moves": "6S - - 7C"}, NotationError, "write pass for a pass"),
    ({"moves": "6S,,7C"}, NotationError, "write pass for a pass"),
    ({"moves": "7H 7S"}, IllegalActionError, "move 2, by seat 1: 7S is not legal"),
    ({"moves": "6H MISERE"}, IllegalActionError, "move 2, .*needs a standing bid"),
    ({"moves": "6H maybe"}, NotationError, "move 2, .*'maybe' is not a call"),
    ({"moves": "P P P P"}, ValueError, "move 4, .*ends the hand"),
    ({"moves": "7H P P P", "seat": 0}, ValueError, "give its kitty"),
    ({"moves": "7H", "kitty": "S5 C6 D4"}, ValueError, "nobody knows the kitty"),
    ({"moves": "7H P P P", "seat": 1, "kitty": "S5 C6 D4"}, ValueError, "cannot know it"),
    ({"kitty": "S5 C6 HA"}, ValueError, "HA cannot be in both"),
    ({"moves": "7H P P P SA", "seat": 3}, ValueError, "move 5, .*seat 3 was dealt SA"),
    ({"moves": "7H P P P SK SK", "seat": 3}, ValueError, "move 6, .*SK has been played"),
    ({"moves": "7H P P P SK PASS", "seat": 3}, ValueError, "move 6, .*auction is over"),
    ({"moves": "7H P P P SK S5 S7 CK", "seat": 3}, IllegalActionError, "spades were led"),
    (
        {"moves": "7H P P P SK D4 S7 SA S6 S8 S9", "seat": 3},
        ValueError,
        "move 11, by seat 1: it cannot have S9, since it failed to follow spades",
    ),
    (
        {"moves": "P P P 7H S6 C5 DT SA D4 D5 D6", "kitty": "H4 H5 H6"},
        ValueError,
        "no deal fits D6",
    ),
    ({"moves": "7S OPEN_MISERE P P P S5", "seat": 2}, ValueError, "give them as open_hand"),
    ({"open_hand": "S5"}, ValueError, "no other seat's cards are face up"),
    (
        {"moves": "7S OPEN_MISERE P P P S5", "seat": 2, "open_hand": "S7 S8"},
        ValueError,
        "2 unplayed cards, but seat 1 has 9",
    ),
    ({"scores": (505, 0)}, ValueError, "multiple of 10"),
]


@pytest.mark.parametrize(("changes", "error", "cause"), FAULTS)
def test_what_cannot_be_is_refused_by_name(changes, error, cause):
    with pytest.raises(error, match=cause):
        env500.position(**{"hand": HAND} | changes)
