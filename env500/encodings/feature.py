"""One named part of an observation, and ways to read it back as words."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from env500.engine.native import Array
from env500.game.view import Views
from env500.support.checks import function_or_none, integer, one_of, real, shown

MOST_BITS = 63
_WIDEST = 100_000
_FARTHEST = 1e9
Reader = Callable[[Array], Any]


def as_numbers(values: Array) -> list[Any]:
    numbers: list[Any] = values.tolist()
    return numbers


def as_count(bits: Array) -> int:
    """The length of a bar."""
    return int(bits.sum())


def as_flag(bits: Array) -> bool:
    return bool(bits.any())


def some_of(names: Sequence[Any]) -> Reader:
    return lambda bits: [names[place] for place in np.flatnonzero(bits).tolist()]


def one_among(names: Sequence[Any]) -> Reader:
    return lambda bits: next(iter(some_of(names)(bits)), None)


@dataclasses.dataclass(frozen=True)
class Feature:
    """A named part of an observation. Give it exactly one of `bits`, `fill` and `compute`.

    Args:
        name: its key in `Encoding.slices`.
        width: how many numbers it has, or each of its rows has.
        meaning: a line for the encoding's table.
        bits: a function of one view's record, compiled as a kernel. The lowest `width` bits of
            the integer that it returns are the feature. With `rows`, it is given the row's number.
        fill: a function of one view's record and an array, compiled as a kernel, that writes
            every number of the array.
        compute: a plain function of a batch of `Views` that returns an array (n, size).
        rows: the feature is repeated once for each of these names.
        read: turns one row's numbers into words, for `Encoding.decode`.
        phase: `"bidding"` or `"play"`, if it matters in only one. `bits` are 0 in the other.
        low: the least of its numbers.
        high: the greatest.
    """

    name: str
    width: int
    meaning: str = ""
    bits: Callable[..., Any] | None = None
    _: dataclasses.KW_ONLY
    fill: Callable[..., None] | None = None
    compute: Callable[[Any], Any] | None = None
    rows: Sequence[str] = ()
    read: Reader = as_numbers
    phase: str | None = None
    low: float = 0
    high: float = 1

    def __post_init__(self) -> None:
        for key in ("name", "meaning"):
            if not isinstance(text := getattr(self, key), str):
                raise TypeError(f"a feature's {key} must be text, not {shown(text)}")
        for key in ("bits", "fill", "compute", "read"):
            function_or_none(key, getattr(self, key))
        if not callable(self.read):
            raise TypeError("read must be a function, not None")
        if [self.bits, self.fill, self.compute].count(None) != 2:
            raise ValueError(f"give the feature {self.name} exactly one of bits, fill and compute")
        widest = MOST_BITS if self.bits else _WIDEST
        width = integer(f"the width of {self.name}", self.width, 1, widest)
        if not (isinstance(self.rows, list | tuple) and all(type(row) is str for row in self.rows)):
            raise TypeError(f"rows must be a list of names, not {shown(self.rows)}")
        object.__setattr__(self, "width", width)
        object.__setattr__(self, "rows", tuple(self.rows))
        if self.phase is not None:
            one_of("phase", self.phase, ("bidding", "play"))
        if not -_FARTHEST <= real("low", self.low) < real("high", self.high) <= _FARTHEST:
            raise ValueError(f"{self.name}: low must be below high, and both within a billion of 0")

    @property
    def size(self) -> int:
        """How many numbers it has in all."""
        return self.width * max(1, len(self.rows))

    def _decode(self, values: Array) -> Any:
        if not self.rows:
            return self.read(values)
        return dict(zip(self.rows, map(self.read, values.reshape(-1, self.width)), strict=True))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Bar(Feature):
    """Its `bits` function gives a count, from 0 to 255, and that many of its numbers are 1."""

    read: Reader = as_count


@dataclasses.dataclass(frozen=True, kw_only=True)
class Lanes(Feature):
    """Its `bits` function gives every row at once, each `stride` bits above the last."""

    stride: int


def slices_of(features: tuple[Feature, ...]) -> Mapping[str, slice]:
    edges = itertools.pairwise(itertools.accumulate((f.size for f in features), initial=0))
    return MappingProxyType({f.name: slice(*e) for f, e in zip(features, edges, strict=True)})


def computed(feature: Feature, views: Views, dtype: np.dtype[Any]) -> Array:
    """A `compute` feature's numbers, checked."""
    assert feature.compute is not None
    values = np.asarray(feature.compute(views))
    if values.shape[:1] != (len(views),) or values.size != len(views) * feature.size:
        wanted = (len(views), feature.size)
        raise ValueError(f"the feature {feature.name} gave shape {values.shape}, not {wanted}")
    if not ((feature.low <= values) & (values <= feature.high)).all():
        raise ValueError(
            f"the feature {feature.name} gave numbers from {values.min()} to {values.max()}, "
            f"outside its low={feature.low} and high={feature.high}"
        )
    if dtype.kind != "f" and (values != values.astype(dtype)).any():
        raise ValueError(
            f"the feature {feature.name} gave fractions, or numbers that do not fit {dtype}: "
            'make the encoding with dtype="float32"'
        )
    return values.reshape(len(views), feature.size)
