"""Any agent as a policy over a tree's decisions, and such a policy as an agent."""

import numpy as np

from env500.agents.asking import ask_strategy
from env500.agents.base import Agent, AgentError, turns_of, warn_of_unmet_rules
from env500.agents.chances import one_hot
from env500.engine.actions import ACTION_COUNT
from env500.engine.native import Array
from env500.engine.state import BID
from env500.exact.tree import Tree, names_of
from env500.game.rules import Rules, rules_in, rules_text
from env500.game.view import Views, clone, views_of

_TELLING = 20  # If an agent that mixes should differ in this many views, it will in one.


class TabularAgent(Agent):
    """Plays a small game from a table of chances, with a row for each of its decisions."""

    built_in = True
    deals_per_task = 2048
    gain: float
    """Of a best response: its exact points per hand against the agent that it answers."""

    def __init__(self) -> None:
        raise TypeError("a TabularAgent comes from best_response, equilibrium or mixture")

    _rules: Rules
    _cards: Agent | None
    _decisions: Array
    _actions: Array
    _policy: Array

    def strategy(self, views: Views) -> Array:
        states = turns_of(views)
        for rules in rules_in(states):
            self.check_rules(rules)
        chances = np.zeros((len(views), ACTION_COUNT))
        in_table = np.full(len(views), True) if self._cards is None else states["phase"] == BID
        rows = self._decisions.searchsorted(names_of(views[in_table]))
        chances[np.ix_(in_table, self._actions)] = self._policy[rows]
        if self._cards is not None and not in_table.all():
            chances[~in_table] = ask_strategy(self._cards, views[~in_table])
        return chances

    def check_rules(self, rules: Rules) -> None:
        if rules != self._rules:
            raise ValueError(
                f"{self.name} cannot play {rules_text(rules)!r}: "
                f"it is a table for {rules_text(self._rules)!r}"
            )


def agent_of(tree: Tree, policy: Array, name: str) -> TabularAgent:
    names = names_of(tree.views)
    rows = 1 + names[1:].argsort()
    agent = TabularAgent.__new__(TabularAgent)
    vars(agent).update(_rules=tree.rules, _cards=tree.cards, _actions=tree.actions)
    vars(agent).update(_decisions=names[rows], _policy=policy[rows])
    agent.name, agent.trained_on = name, (rules_text(tree.rules),)
    return agent


def policy_of(tree: Tree, agent: Agent) -> Array:
    """The strategy that it really plays. It is asked under two seeds, to see that it has one."""
    warn_of_unmet_rules([agent], tree.rules)
    first, second = (_reseeded(tree.views, seed) for seed in range(2))
    chances = ask_strategy(agent, first)
    differs = ~np.isclose(chances, ask_strategy(agent, second), atol=1e-5).all(axis=1)
    if differs.any():
        view = first[int(differs.argmax())]
        raise AgentError(
            f"agent {agent.name} moves at random without saying its chances, so no figure for it "
            f"can be exact: define its strategy(views). It did so here:\n{view}",
            view,
        )
    # Its `probabilities` may say only what it favours, while it always makes the same move.
    if not agent.built_in and (1 - np.square(chances).sum(axis=1)).sum() > _TELLING:
        moves = agent.act(first)
        if np.array_equal(moves, agent.act(second)):
            chances = one_hot(moves)
    policy: Array = chances[:, tree.actions]
    return policy


def _reseeded(views: Views, seed: int) -> Views:
    states = clone(views.states)
    states["key"] = np.random.default_rng(seed).integers(2**32, size=len(views))
    return views_of(states)
