"""The weights behind the bidding of `rules`, for those who would try others."""

import dataclasses
from collections.abc import Mapping

from env500.agents.base import Agent
from env500.agents.players.rules.judgement import FOR_ONE_ROUND, FOR_THREE, TUNED, Judgement
from env500.agents.players.rules.player import rules_player
from env500.game.rules import RulesLike, as_rules
from env500.support.checks import one_of, real, shown

_LARGEST_CHANGE = 100


def bidding_weights(rules: RulesLike = "australian") -> dict[str, float]:
    """The numbers by which `rules` judges a hand, by name. Most are in tricks.

    Args:
        rules: three players have their own, and so do four with one round of bidding.
    """
    options = as_rules(rules)
    for_four = FOR_ONE_ROUND if options.one_round else TUNED
    return dataclasses.asdict(FOR_THREE if options.players == 3 else for_four)


def reweighted(changes: Mapping[str, float]) -> Agent:
    """`rules`, bidding by other weights.

    Args:
        changes: amounts to add to some of `bidding_weights`, whatever the rules.
    """
    if not isinstance(changes, Mapping):
        raise TypeError(f"changes must be a dict of numbers by name, not {shown(changes)}")
    weights = bidding_weights()
    for name, change in changes.items():
        if not abs(real(one_of("weight", name, weights), change)) <= _LARGEST_CHANGE:
            raise ValueError(f"{name} can change by up to {_LARGEST_CHANGE}, not {shown(change)}")
        weights[name] += float(change)
    return rules_player("reweighted", Judgement(**weights))
