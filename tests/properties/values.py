"""Bad values, and ways to spoil good ones.

No text here holds a slash, so whatever is taken for a path stays in the test's own folder. No
integer is both large and valid as a count, which would be a long job and not a fault.
"""

import collections
import decimal
import fractions
import json
import math
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from env500 import Deal, Game, Rules


class Endless:
    """An iterable without an end, which fails a caller that tries to reach one."""

    def __iter__(self):
        yield from range(100_000)
        raise AssertionError("an endless iterable was read to its end")


ODD_TEXT = (
    *("", " ", ".", "..", "\0", "a\0.py", "\ud800", "\ud800.csv", "\udc80", "\u202e", "\ufeff"),
    *("\u0663", "\u00b2", "\u0130", "\U0001f0cf", "\n", "nan", "-1", "9" * 5000, "x" * 300 + ".py"),
)
ODD = (
    *(None, True, False, np.True_, ..., repr, int, Endless()),
    *(0, -1, 2**40, 2**63, 2**64, -(2**63) - 1, 10**400, -(10**5000), [10**5000]),
    *(np.int8(-128), np.uint8(2), np.uint64(2**64 - 1), np.timedelta64(1, "s")),
    *(0.5, 2.0, -0.0, 5e-324, 1e308, math.nan, math.inf, -math.inf, np.float32(0.25), 1j),
    *(decimal.Decimal(1), fractions.Fraction(1, 2), np.datetime64(1, "s")),
    *ODD_TEXT,
    *(b"", b"PASS", b"\xff", bytearray(2), Path(), Path("\0"), Path("missing")),
    *([], (), {}, set(), [None], [[0], [0, 0]], (None, None), {0: 0}, {"": []}, range(2)),
    *(slice(None, None, 0), slice("a"), collections.deque([0, 0])),
    *(
        np.array(0),
        np.array(None),
        np.array([]),
        np.zeros(2),
        np.ones(2, bool),
        np.eye(2, dtype=int),
    ),
    *(np.array(["a", "b"]), np.zeros(2, "i4,i4"), np.ma.masked_all(2, int)),
    [np.zeros((2, 2)), np.zeros((2, 3))],
    *(Rules(), Game, Deal, Game(seed=0).deal),
)

characters = st.characters(exclude_characters="/\\", exclude_categories=())
_scalars = st.one_of(
    st.sampled_from(ODD),
    st.integers(max_value=9),
    st.integers(min_value=2**40),
    st.floats(),
    st.text(characters, max_size=8),
    st.binary(max_size=8),
)
anything = st.one_of(
    _scalars,
    st.lists(_scalars, max_size=4),
    st.tuples(_scalars, _scalars),
    st.dictionaries(st.text(characters, max_size=3), _scalars, max_size=2),
)
DTYPES = ("?", "i1", "u1", ">i8", "u8", "f2", "f8", "c8", "O", "U2", "m8[s]")


@st.composite
def spoilt(draw, content, insertions):
    """Text or bytes after a few slips: pieces cut, repeated or put in, or the end lost."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(content) + 1)))
        stop = start + draw(st.sampled_from([0, 0, 1, 1, 1, 2, 3, 8, 40, 10**9]))
        piece = draw(st.sampled_from([content[:0], content[start:stop] * 2]) | insertions)
        content = content[:start] + piece + content[stop:]
    return content


@st.composite
def near(draw, good):
    """A value that is almost `good`."""
    if isinstance(good, str):
        return draw(
            spoilt(good, characters) | st.sampled_from([good.upper(), good.encode(), [good]])
        )
    if isinstance(good, int | float):
        shifted = good + 1, good - 1, -good
        return draw(st.sampled_from([*shifted, float(good), str(good), [good], np.array(good)[()]]))
    if isinstance(good, np.ndarray):
        reshaped = good[1:], good[None], good[:, None], good[::-1], good.repeat(2)[::2], -good
        frozen = np.broadcast_to(good, good.shape)
        others = st.sampled_from([*reshaped, frozen, *map(good.astype, DTYPES)])
        return draw(others | near(good.tolist()))
    if isinstance(good, dict) and good:
        key = draw(st.sampled_from(list(good)))
        return good | {draw(st.just(key) | spoilt(key, characters)): draw(bad(good[key]))}
    if isinstance(good, list | tuple) and good:
        items, place = list(good), draw(st.sampled_from(range(len(good))))
        instead = st.sampled_from([[], items[:1] * 2]) | bad(items[place]).map(lambda v: [v])
        items[place : place + 1] = draw(instead)
        return type(good)(items)
    return draw(st.sampled_from([[good], (good, good), type(good)]))


def bad(good):
    return near(good) | anything


json_values = st.sampled_from(
    [None, True, -1, 0, 1, 2, 1.5, 10**400, math.nan, math.inf, "", "1", "\ud800", [], [[]], {}]
) | st.text(characters, max_size=4)


@st.composite
def _altered(draw, good):
    if not (isinstance(good, dict | list) and good and draw(st.sampled_from(range(8)))):
        return draw(json_values)
    changed = good.copy()
    key = draw(st.sampled_from(list(good) if isinstance(good, dict) else range(len(good))))
    if draw(st.sampled_from(range(5))):
        changed[key] = draw(_altered(good[key]))
    else:
        del changed[key]
    return changed


def spoilt_json(good):
    """The JSON of `good` with one part changed or lost, or text that is not JSON."""
    broken = st.sampled_from(["", "{", "[" * 5000, "9" * 5000])
    return st.one_of(_altered(good).map(json.dumps), _altered(good).map(json.dumps), broken)
