"""Encodings as a user would define them."""

import numpy as np

from env500.encodings import Encoding, Feature, bar, count


def write_hands(view, out):
    for seat in range(4):
        out[seat] = count(view.hands[seat])


# It tries to read what it may not: every hand, the kitty and the discards.
PEEKING = Encoding(
    "peeking",
    [
        Feature(
            "hands", 43, "each hand", lambda view, seat: view.hands[seat], rows=["0", "1", "2", "3"]
        ),
        Feature("buried", 43, "kitty and discards", lambda view: view.kitty | view.discards),
        Feature("length", 13, "own cards", lambda view: bar(count(view.hands[view.viewer]))),
        Feature("sizes", 4, "cards in each hand", fill=write_hands, high=13),
    ],
    actions="roles",
)
IN_NUMPY = Encoding(
    "in_numpy",
    [
        Feature("hand", 43, compute=lambda views: views.observation[:, :43] / 2),
        Feature(
            "moves", 1, compute=lambda views: np.array([len(v.history) for v in views]), high=99
        ),
    ],
    dtype="float32",
)
