"""The solver's packed hands, and its table."""

import random

from env500.engine.cards import CARDS, STRAINS
from env500.search.layout import before, packed, relabelled, without
from env500.search.transpositions import UNKNOWN, WON, forget, new_table, recall, remember


def test_hands_stay_packed_from_trick_to_trick():
    rng = random.Random(0)
    for _ in range(500):
        trump, size = rng.randrange(STRAINS), rng.choice([3, 4])
        cards = [relabelled(trump, 1 << card) for card in rng.sample(range(CARDS), 24)]
        live, gone, kept = sum(cards), sum(cards[:size]), sum(cards[size:12])
        trick = packed(gone, live)
        after = without(packed(kept | cards[0], live), trick, size)
        assert after == packed(kept, live ^ gone)
        assert before(after, trick, size) == packed(kept, live)


def test_the_table_gives_only_what_it_still_holds():
    tables = new_table()
    table, ace, king = tables[0], 1 << 12, 1 << 11
    assert recall(table, 1, 0, 0, 1) == UNKNOWN
    remember(table, 1, ace | king, ace, 0, 2, ace | WON)
    assert recall(table, 1, ace | king, 0, 2) == ace | WON  # the king did not matter
    assert recall(table, 1, king, 0, 2) == recall(table, 1, ace, 0, 3) == UNKNOWN

    table["newest"] += len(table["entries"]) - 1
    assert recall(table, 1, ace, 0, 1) == ace | WON
    remember(table, 2, ace, 0, 0, 2, 0)  # over the first
    assert recall(table, 1, ace, 0, 1) == UNKNOWN
    assert recall(table, 2, 0, 0, 3) == 0
    forget(table)
    assert recall(table, 2, 0, 0, 3) == UNKNOWN
