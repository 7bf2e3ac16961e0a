"""Hands and auctions, written in every way that people do, are read rightly or refused."""

import dataclasses
import random

import pytest

from env500 import ACTIONS, Deal, NotationError
from env500.game.notation import CARD_NAMES, card_names
from env500.game.typed import TypedMoves, read_card_list, read_cards, read_scores
from tests.referee import PACK

RANKS = "AKQJT987654"
RANK_WORDS = "ace king queen jack ten nine eight seven six five four"
RANK_SPELLINGS = {
    "letters": dict(zip(RANKS, RANKS, strict=True)),
    "ten": dict(zip(RANKS, RANKS, strict=True)) | {"T": "10"},
    "words": dict(zip(RANKS, RANK_WORDS.split(), strict=True)),
}
SUIT_SPELLINGS = ["S C D H", "♠ ♣ ♦ ♥", "♤ ♧ ♢ ♡", "♠\ufe0f ♣\ufe0f ♦\ufe0f ♥\ufe0f"]
SUIT_SPELLINGS += ["Spades Clubs Diamonds Hearts"] * 2
SUIT_SPELLINGS = [dict(zip("SCDH", words.split(), strict=True)) for words in SUIT_SPELLINGS]
DASHES = ("-", "\u2013", "\u2014", "--")
GAPS = [" ", "  ", "\t", "\xa0", " - ", ", ", ",", " and ", "; ", ";", " / ", " | ", "\n", "\r\n"]
LINKS = {
    "first": ["", " ", ":", ": ", " = ", "-", " - ", ":- "],
    "last": ["", " ", " of ", "-", " - "],
    "second": [""],
}


def read(text):
    """The cards, or None if the text is refused."""
    try:
        return set(card_names(read_cards("the hand", text)))
    except ValueError:
        return None


@dataclasses.dataclass
class Style:
    place: str
    link: str
    inner: str
    void: str | None
    ranks: dict
    suits: dict

    @classmethod
    def drawn(cls, rng, blank_voids):
        place = rng.choice(["first", "first", "last", "last", "second"])
        ranks, suits = rng.choice(list(RANK_SPELLINGS.values())), rng.choice(SUIT_SPELLINGS)
        link, inner = rng.choice(LINKS[place]), rng.choice(["", " ", " ", "-", ", "])
        if len(ranks["A"]) > 1 or len(suits["S"]) > 2:
            place = "last" if place == "second" else place
            link = link or " "
        if len(ranks["A"]) > 1 or place == "second":
            inner = inner or " "
        void = rng.choice([None, None, "-", "void", "none", *[""] * blank_voids])
        return cls(place, link, inner, void, ranks, suits)

    def takes(self, gap, everyday, mixes):
        """Whether a person who writes like this might put this gap between suits."""
        spare = width(gap) - width(self.inner)
        if mixes or self.place == "second":
            return spare > 0
        if everyday and gap == " - ":
            return spare >= 0 and not self.void and "-" not in self.link
        if self.place == "last" and not self.link:  # A♠ K, Q♥ has the spade king
            return spare >= everyday
        return spare >= 0 or not (everyday or self.void == "")

    def holding(self, suit, held):
        name, ranks = self.suits[suit], [self.ranks[rank] for rank in held]
        if not held and self.void is None:
            return None
        if not held:
            link = self.link if ":" in self.link or " - " in self.link else " "
            return name + link + self.void if self.place == "first" else self.void + link + name
        if self.place == "first":
            return name + self.link + self.inner.join(ranks)
        if self.place == "last":
            return self.inner.join(ranks) + self.link + name
        return self.inner.join([ranks[0] + self.link + name, *ranks[1:]])


def width(gap):
    """How firmly a gap parts what it stands between."""
    return 3 if set(gap) & set(";/|\n") else 2 if gap.strip() in (",", "and") else 1


def written(rng, hand, everyday):
    """An everyday hand keeps to one style and one gap, and each suit goes from the top down.

    Any other may mix styles, shuffle ranks and leave voids blank. Where it mixes styles, its gaps
    show where each suit ends, or it could be letter for letter the text of another hand.
    """
    holdings = [(suit, [r for r in RANKS if suit + r in hand]) for suit in rng.sample("SCDH", 4)]
    if rng.random() < 0.25:
        holdings = [(suit, [rank]) for suit, held in holdings for rank in held]
        rng.shuffle(holdings)
    mixes, shuffles = (not everyday and rng.random() < 0.5 for _ in range(2))
    styles = [Style.drawn(rng, not everyday) for _ in holdings]
    styles = styles if mixes else styles[:1] * len(styles)
    gaps = [gap for gap in GAPS if all(style.takes(gap, everyday, mixes) for style in styles)]
    parts = []
    for style, (suit, held) in zip(styles, holdings, strict=True):
        if shuffles and style.place != "second":
            rng.shuffle(held)
            held = ["K", "J"] if held == ["J", "K"] else held  # JK may be the joker
        parts += filter(None, [style.holding(suit, held)])
    if "JOKER" in hand:
        parts.insert(rng.randint(0, len(parts)), rng.choice(["Joker", "jkr", "🃏"]))
    gaps = [rng.choice(gaps)] if everyday else gaps
    text = parts[0] + "".join(rng.choice(gaps) + part for part in parts[1:])
    return rng.choice([str, str.lower, str.upper])(text.replace("-", rng.choice(DASHES)))


def hands(seed, count, everyday):
    rng = random.Random(seed)
    for _ in range(count):
        hand = set(rng.sample(PACK, rng.choice([10, 10, 10, 3])))
        yield hand, written(rng, hand, everyday)


COUNTS = [300, pytest.param(40_000, marks=pytest.mark.soak)]


@pytest.mark.parametrize("count", COUNTS)
def test_every_everyday_hand_is_read(count):
    assert [text for hand, text in hands(1, count, True) if read(text) != hand] == []


@pytest.mark.parametrize("count", COUNTS)
def test_no_mix_of_styles_is_misread(count):
    readings = [(text, hand, read(text)) for hand, text in hands(2, count, False)]
    assert [text for text, hand, found in readings if found not in (hand, None)] == []
    assert sum(found is not None for _, _, found in readings) > 0.6 * count


@pytest.mark.parametrize(
    ("text", "cards"),
    [
        (
            "spades - A K 5, hearts - Q J 9 7, diamonds - 10 6 5, clubs - none",
            "SA SK S5 HQ HJ H9 H7 DT D6 D5",
        ),
        ("S-AK5 H-QJ9 D-T6 C-75", "SA SK S5 HQ HJ H9 DT D6 C7 C5"),
        ("6♠, K♥ 9 8 7 6 4, Q♦ 6, 9♣", "S6 HK H9 H8 H7 H6 H4 DQ D6 C9"),
        ("♠ A K, 5 ♥, Q♦ 9", "SA SK H5 DQ D9"),
        ("A♠ K Q 9♥ A 6♦ K 5♣", "SA HK HQ H9 DA D6 CK C5"),
        ("Spades:\nA K\nHearts:\nDiamonds:\n9", "SA SK D9"),
        ("no spades, ace and king of hearts, void in clubs", "HA HK"),
        ("♥ JK J A 9", "JOKER HJ HA H9"),
        ("♠:- A6, ♦:- JK", "SA S6 DJ DK"),
        ("♠ - A6, ♦ - JK", "SA S6 DJ DK"),
    ],
)
def test_a_hand_is_what_it_says(text, cards):
    assert read(text) == set(cards.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("6♠ K♥ 9 8 7 6 4 Q♦ 6 9♣", "it could be .*H9 .*, or .*D9"),
        ("spades - A K 5 hearts - Q J 9 7 diamonds - 10 6 5 clubs", "'CLUBS' has no ranks"),
        ("♠ A K ♥ ♦ Q J", "'♥' has no ranks"),
        ("♥ J♦ A K 9", "'♥' has no ranks"),
        ("SA " * 99 + "♠ K", "far more than a hand"),
    ],
)
def test_a_hand_that_is_open_to_doubt_is_refused(text, cause):
    with pytest.raises(NotationError, match=cause):
        read_cards("the hand", text)


def test_cards_keep_their_order_and_a_deal_takes_them_by_suit():
    cards = read_card_list("the discards", "♥ 4, joker, 10")
    assert [CARD_NAMES[card] for card in cards] == ["H4", "JOKER", "HT"]
    piles = [PACK[start : start + 10] for start in range(0, 40, 10)]
    by_suit = ["♠ A K Q J 10 9 8 7 6 5", "AKQJT98765 of clubs", *piles[2:]]
    assert Deal(by_suit, "♥ A K, joker") == Deal(piles, PACK[40:])


CALLS = {
    "PASS": ["pass", "p", "no bid", "passed"],
    "MISERE": ["misère", "misere", "mis", "nullo", "closed misere"],
    "OPEN_MISERE": ["open misère", "open-misere", "open mis", "open nullo", "lay down misere"],
}
NO_TRUMPS = ["NT", "N", "no", "nos", "no's", "no trumps", "no-trump", "notrumps", "N.T.", "n/t"]


def written_call(rng, call):
    if call in CALLS:
        return rng.choice(CALLS[call])
    level, strain = call.rstrip("SCDHNT"), call.lstrip("0123456789")
    strain = rng.choice(NO_TRUMPS) if strain == "NT" else rng.choice(SUIT_SPELLINGS)[strain]
    if rng.random() < 0.3:
        return f"{RANK_SPELLINGS['words'][level.replace('10', 'T')]} {strain}"
    return level + rng.choice(["", " ", "-"]) + strain


def calls_in(text):
    moves, calls = TypedMoves("calls", text), []
    while moves:
        calls.append(ACTIONS[moves.take(bidding=True)])
    return calls


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("mixes", [False, True])
def test_an_auction_is_read_and_with_mixed_gaps_at_worst_refused(mixes, count):
    rng, gaps = random.Random(3), [*GAPS, "-", " > ", " -> ", " then ", ", then ", ", and "]
    for _ in range(count):
        calls = rng.choices([*ACTIONS[1:26], *CALLS, *CALLS, *["PASS"] * 9], k=rng.randint(1, 8))
        gap, text = rng.choice(gaps), written_call(rng, calls[0])
        for call in calls[1:]:
            text += (rng.choice(gaps) if mixes else gap) + written_call(rng, call)
        try:
            found = calls_in(rng.choice([str, str.upper, str.title])(text))
        except NotationError as error:
            found = calls if mixes and "may be a pass" in str(error) else error
        assert found == calls, text


@pytest.mark.parametrize("text", ["6S 6H - 7C", "6S - - 7C", "- 6S", "6S, -, 7C", "6S;;7C", "6S -"])
def test_a_dash_or_a_gap_is_never_taken_for_nothing_where_it_may_be_a_pass(text):
    with pytest.raises(NotationError, match="write pass"):
        calls_in(text)


@pytest.mark.parametrize("text", ["120 (40)", "120 40-", "120- 40", "1.5 20", "10 - 20 30", ""])
def test_scores_whose_sign_or_size_is_in_doubt_are_refused(text):
    with pytest.raises(ValueError, match="scores"):
        read_scores(text)
