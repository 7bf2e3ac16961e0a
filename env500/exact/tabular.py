"""Any agent as a policy over a tree's decisions, and such a policy as an agent."""

import numpy as np

from env500.agents.asking import ask, ask_probabilities, ask_strategy
from env500.agents.base import Agent, AgentError, turns_of, warn_of_unmet_rules
from env500.agents.chances import one_hot
from env500.engine.native import Array
from env500.engine.state import BID, OVER
from env500.exact.tree import Tree, names_of
from env500.game.rules import Rules, rules_in, rules_text
from env500.game.view import Views, clone

_TRIES = 4000  # for one seat and phase
_TELLING = 20  # An agent that should have departed from its usual move so often will have once.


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
        names, mask = names_of(views), views.action_mask
        rows = self._decisions.searchsorted(names) % len(self._decisions)
        in_table = self._decisions[rows] == names
        # An outcome table also asks about contracts that cannot be bid.
        chances: Array = mask / mask.sum(axis=1, keepdims=True)
        chances[np.ix_(in_table, self._actions)] = self._policy[rows[in_table]]
        if self._cards is not None and (in_play := states["phase"] != BID).any():
            chances[in_play] = ask_strategy(self._cards, views[in_play])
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
    """The strategy that it really plays."""
    warn_of_unmet_rules([agent], tree.rules)
    states, policy = tree.views.states, tree.normalised(tree.legal)
    has_choice = tree.legal.sum(axis=1) > 1
    for seat, phase in np.ndindex(tree.rules.players, OVER):
        rows = has_choice & (states["viewer"] == seat) & (states["phase"] == phase)
        if rows.any():
            member = agent.agent_for(seat, phase)
            find = ask_strategy if member.states_strategy else _tried_strategy
            policy[rows] = find(member, tree.views[rows])[:, tree.actions]
    return policy


def _tried_strategy(agent: Agent, views: Views) -> Array:
    """Of an agent that does not state one: it is asked under several seeds, to see if it draws."""
    seeds = np.clip(_TRIES // len(views), 2, 32)
    moves = np.array([_moves(agent, views, seed) for seed in range(seeds)])
    varies = (moves != moves[0]).any(axis=0)
    favoured = ask_probabilities(agent, views) if agent.draws_moves else one_hot(moves[0])
    departures = (seeds - 1) * (1 - favoured.max(axis=1)).sum()  # at the least, if it drew by them
    if varies.any() and departures:
        return favoured
    if not varies.any() and not 0 < departures < _TELLING:
        return one_hot(moves[0])
    view = views[int((varies if varies.any() else favoured.max(axis=1) < 1).argmax())]
    raise AgentError(
        f"agent {agent.name} may move at random, and does not say by what chances, so no figure "
        f"for it can be exact: define its strategy(views). This is one such position:\n{view}",
        view,
    )


def _moves(agent: Agent, views: Views, seed: int) -> Array:
    states = clone(views.states)
    states["key"] = np.random.default_rng(seed).integers(2**32, size=len(views))
    return ask(agent, states, np.arange(len(states)), None)
