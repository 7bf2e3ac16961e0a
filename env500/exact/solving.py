"""The exact tools. Each figure is points per hand over every deal and dealer, at 0-0."""

import functools
from collections.abc import Sequence

import numpy as np

from env500.agents.base import warn_of_unmet_rules
from env500.agents.loading import AgentLike, load, opened
from env500.engine.native import Array
from env500.engine.seats import SEATS, TEAMS
from env500.envs.lineups import checked_weights
from env500.exact.tabular import TabularAgent, agent_of, policy_of
from env500.exact.tree import START, Tree, require_small
from env500.game.rules import Rules, RulesLike, as_rules
from env500.support.checks import integer, shown

_NO_GAIN = 1e-9


def value(
    agent: AgentLike, opponent: AgentLike, rules: RulesLike = "tiny", *, cards: AgentLike = "rules"
) -> float:
    """An agent's points per hand against another, over both sides. For teams, by calls alone.

    Args:
        agent, opponent: any agents.
        rules: `"tiny"` or `"tiny_teams"`, with any options.
        cards: with four players the agents only bid, and this one plays every seat's cards.
    """
    tree = tree_of(rules, cards)
    ours, theirs = _policy(tree, agent), _policy(tree, opponent)
    total = 0.0
    for side in range(TEAMS):
        policy = np.where((tree.seats % TEAMS == side)[:, None], ours, theirs)
        total += tree.worth_under(side, policy).flat[START]
    return float(total / TEAMS)


def best_response(
    agent: AgentLike,
    rules: RulesLike = "tiny",
    *,
    seat: int | None = None,
    cards: AgentLike = "rules",
) -> TabularAgent:
    """The agent that takes the most from another. Its `gain` is how exploitable the other is.

    A team's is found by turns: each partner answers the other, until neither can do better.
    That gain is exact for the pair that is found, but another pair may gain more.

    Args:
        agent: any agent.
        rules, cards: as for `value`.
        seat: answer at this seat alone, with the agent at all the others, partner's too.
    """
    tree = tree_of(rules, cards)
    seats = range(tree.rules.players)
    if seat is None:
        teams = [list(seats[side::TEAMS]) for side in range(TEAMS)]
    else:
        teams = [[integer("seat", seat, 0, seats[-1])]]
    with opened(agent) as target:
        policy, name = policy_of(tree, target), f"best response to {target.name}"
    responses, gains = policy.copy(), []
    for team in teams:
        response, gain = _by_turns(tree, team, policy)
        own = np.isin(tree.seats, team)
        responses[own] = response[own]
        gains.append(gain)
    best = agent_of(tree, responses, name)
    best.gain = float(np.mean(gains))
    return best


def _by_turns(tree: Tree, team: list[int], policy: Array) -> tuple[Array, float]:
    before = -np.inf
    while True:
        for seat in team:
            policy, gain = tree.best_response(seat, policy)
        if len(team) == 1 or gain < before + _NO_GAIN:
            return policy, gain
        before = gain


def equilibrium(rules: RulesLike = "tiny", *, iterations: int = 500) -> TabularAgent:
    """An agent that mixes so that nothing gains much against it, by CFR+ (Tammelin, 2014).

    Args:
        rules: `"tiny"`, with any options.
        iterations: more of them leave less to gain.
    """
    integer("iterations", iterations, 1, 10**7)
    require_small(checked := as_rules(rules))
    if checked.players == SEATS:
        raise ValueError(
            "CFR+ finds an equilibrium only between two players, and these rules are for two "
            "teams: use rules='tiny', or best_response"
        )
    tree = tree_of(checked)
    regrets, total = np.zeros(tree.legal.shape), np.zeros(tree.legal.shape)
    for iteration in range(1, iterations + 1):
        for seat in range(TEAMS):
            policy, own = tree.normalised(regrets), tree.seats == seat
            worth = tree.worth_under(seat, policy)
            regret = tree.legal * (worth - (policy * worth).sum(axis=1, keepdims=True))
            regrets[own] = np.maximum(0, regrets + regret)[own]
        total += iteration * tree.reach(tree.normalised(regrets))
    return agent_of(tree, tree.normalised(total), "equilibrium")


def mixture(
    agents: Sequence[AgentLike],
    weights: Sequence[float] | None = None,
    rules: RulesLike = "tiny",
    *,
    cards: AgentLike = "rules",
) -> TabularAgent:
    """One agent that plays as if each seat drew one of several, for the whole hand.

    Args:
        agents: a population, such as that of PSRO.
        weights: how often each is drawn. By default they are equal.
        rules, cards: as for `value`.
    """
    if not isinstance(agents, list | tuple) or not agents:
        raise TypeError(f"agents must be a list of at least one agent, not {shown(agents)}")
    shares = checked_weights(
        [1] * len(agents) if weights is None else weights, len(agents), "agent"
    )
    tree = tree_of(rules, cards)
    total = np.zeros(tree.legal.shape)
    for agent, share in zip(agents, shares, strict=True):
        total += share * tree.reach(_policy(tree, agent))
    return agent_of(tree, tree.normalised(total), "mixture")


def tree_of(rules: RulesLike, cards: AgentLike = "rules") -> Tree:
    checked = as_rules(rules)
    is_default = isinstance(cards, str) and cards == "rules"
    return _usual_tree(checked) if is_default else _tree(checked, cards)


@functools.lru_cache(maxsize=4)
def _usual_tree(rules: Rules) -> Tree:
    return _tree(rules, "rules")


def _tree(rules: Rules, cards: AgentLike) -> Tree:
    require_small(rules)
    player = load(cards)
    warn_of_unmet_rules([player], rules)
    return Tree(rules, player)


def _policy(tree: Tree, agent: AgentLike) -> Array:
    with opened(agent) as loaded:
        return policy_of(tree, loaded)
