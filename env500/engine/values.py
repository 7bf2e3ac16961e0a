"""What each call is worth, and how the calls rank, on each scale that the options can choose."""

import itertools

import numpy as np

from env500.engine.actions import CALLS, FIRST_BID, LEVEL, MISERE, STRAIN
from env500.engine.jit import inline
from env500.engine.rule_set import RuleSet

_MISERE_VALUE = 250
_BETWEEN_SEVENS_AND_EIGHTS = 230
_OPEN_MISERE_RANK = {520: 520, 500: 490}  # by its value
_AVONDALE, _ORIGINAL = range(2)


def _bid_value(chart: int, level: int, strain: int) -> int:
    at_six = 40 + 20 * strain
    return at_six + 100 * (level - 6) if chart == _AVONDALE else at_six * (level - 5)


def _outranking(ranks: list[int]) -> list[int]:
    return [sum(1 << bid for bid in range(CALLS) if ranks[bid] > rank) for rank in ranks]


_SCALES = list(itertools.product((_AVONDALE, _ORIGINAL), _OPEN_MISERE_RANK))
VALUES = np.zeros((len(_SCALES), CALLS), np.int64)
"""By `scale_of(rules)`, then by call."""
_OUTRANKING = np.zeros((len(_SCALES), 2, CALLS), np.int64)
for _scale, (_chart, _open_value) in enumerate(_SCALES):
    _bids = [_bid_value(_chart, LEVEL[bid], STRAIN[bid]) for bid in range(FIRST_BID, MISERE)]
    VALUES[_scale] = [0, *_bids, _MISERE_VALUE, _open_value]
    for _below_eights, _rank in enumerate((_MISERE_VALUE, _BETWEEN_SEVENS_AND_EIGHTS)):
        _ranks = [0, *_bids, _rank, _OPEN_MISERE_RANK[_open_value]]
        _OUTRANKING[_scale, _below_eights] = _outranking(_ranks)
_HIGHEST = VALUES.max(axis=1)


@inline
def scale_of(rules: RuleSet) -> int:
    return 2 * int(rules.chart) + int(rules.open_misere_value == 500)


@inline
def value_of(rules: RuleSet, call: int) -> int:
    return int(VALUES[scale_of(rules), call])


@inline
def highest_value(rules: RuleSet) -> int:
    return int(_HIGHEST[scale_of(rules)])


@inline
def outranking(rules: RuleSet, call: int) -> int:
    """The bids that rank above a call, as a set."""
    return int(_OUTRANKING[scale_of(rules), int(rules.misere_below_eights), call])
