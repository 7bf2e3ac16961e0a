import numpy as np
import pytest

from env500 import ACTIONS, NotationError
from env500.game.notation import read_action
from tests.referee import PACK, SUITS, VALUES

CALLS = {
    "7H": ["7h", "7 Hearts", "7♥", "7♥\ufe0f", "7♡", " seven hearts\n"],
    "7NT": ["7N", "7nt", "7 no-trump", "7 no", "7 nos"],
    "8NT": ["8 no trumps"],
    "10D": ["10♦", "ten diamonds"],
    "PASS": ["pass", "P"],
    "MISERE": ["Misère", "Mise\u0300re", "misere", "MISÈRE", "nullo", "mis", "closed misere"],
    "OPEN_MISERE": ["open misere", "Open Misère", "open-misere", "open nullo", "open mis"],
}
PLAYS = {
    "HJ": ["JH", "HJ", "j♥\ufe0f", "jack of hearts"],
    "DT": ["10♦", "td", "D10", "♦T"],
    "H7": ["7h", "7 Hearts", "7♥"],
    "SA": ["as", "A♠"],
    "JOKER": ["Joker", "jkr", "🃏"],
    "JOKER:H": ["joker:h", "joker hearts", "joker as ♥"],
}


def spellings(table):
    return [(text, name) for name, texts in table.items() for text in texts]


def test_actions_are_calls_then_cards_then_joker_leads():
    assert list(ACTIONS) == ["PASS", *VALUES, *PACK, *(f"JOKER:{suit}" for suit in SUITS)]
    assert len(ACTIONS) == 75


def test_every_name_reads_back_in_its_own_phase():
    for action, name in enumerate(ACTIONS):
        assert read_action(name, bidding=action <= len(VALUES)) == action


@pytest.mark.parametrize(("text", "name"), spellings(CALLS))
def test_calls_are_read_as_people_type_them(text, name):
    assert ACTIONS[read_action(text, bidding=True)] == name


@pytest.mark.parametrize(("text", "name"), spellings(PLAYS))
def test_cards_are_read_as_people_type_them(text, name):
    assert ACTIONS[read_action(text, bidding=False)] == name


@pytest.mark.parametrize("bidding", [True, False])
@pytest.mark.parametrize("text", ["", "7", "11H", "5NT", "S4", "4♣", "H3", "JOKER:NT", "7H" * 999])
def test_text_that_names_nothing_is_refused_briefly(text, bidding):
    with pytest.raises(NotationError, match="not a call" if bidding else "not a card") as error:
        read_action(text, bidding)
    assert len(str(error.value)) < 200


@pytest.mark.parametrize("action", [np.int8(3), np.uint64(3), np.array(3)])
def test_numpy_integers_are_actions(action):
    assert read_action(action, bidding=True) == 3
