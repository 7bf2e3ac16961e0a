"""The agents that come with the package. Importing this gives their names to `agents.load`."""

import numpy as np

from env500.agents.base import Agent, CompiledAgent, turns_of
from env500.agents.composite import Parts
from env500.agents.loading import BUILT_IN, SAMPLING
from env500.agents.players.bidders import Conventions, TenCardBidder, bid_by_count, bid_with_signals
from env500.agents.players.neural.weights import SHIPPED, load_weights
from env500.agents.players.rules.judgement import TUNED
from env500.agents.players.rules.player import optimist, rules_player
from env500.engine.actions import PASS
from env500.engine.chance import draw
from env500.engine.jit import batch_kernel
from env500.engine.moves import random_action
from env500.engine.native import Array
from env500.game.view import Views
from env500.lookahead.champion import Champion
from env500.lookahead.samplers import Searcher, Simulator


@batch_kernel
def _choose_at_random(views: Array, actions: Array) -> None:
    for row in range(len(views)):
        actions[row] = random_action(views[row], draw(views[row].key, 0))


class _Random(CompiledAgent):
    def strategy(self, views: Views) -> Array:
        turns_of(views)
        chances: Array = views.action_mask / views.action_mask.sum(axis=1, keepdims=True)
        return chances


def _pass(views: Array, actions: Array) -> None:
    np.copyto(actions, PASS)


def _named(name: str, agent: Agent) -> Agent:
    agent.name = name
    return agent


def _bidder(bidding: Agent) -> Agent:
    cards = rules_player()
    return Parts(bidding.name, bidding, cards, cards)


def _with_best_bidder(cards: Agent) -> Agent:
    return Parts(cards.name, Simulator(), cards, cards)


def _network(name: str, rules: tuple[str, ...] = ()) -> Agent:
    """Those that met many rules play any mix of their options, so they list none and never warn."""
    agent = load_weights(SHIPPED[name])._replace(rules=rules).agent(name)
    agent.knows_only_ten_cards = True
    return agent


def _ismcts(*simulations: int) -> Agent:
    from env500.openspiel.ismcts import Ismcts

    return Ismcts(*simulations)


BUILT_IN |= {
    "random": lambda: _Random("random", _choose_at_random),
    "rules": rules_player,
    "always_pass": lambda: _bidder(CompiledAgent("always_pass", _pass)),
    "cautious": lambda: _named("cautious", optimist(-0.8)),
    "aggressive": lambda: _named("aggressive", optimist(0.8)),
    "point_count": lambda: _bidder(TenCardBidder("point_count", bid_by_count, False)),
    "losing_tricks": lambda: _bidder(TenCardBidder("losing_tricks", bid_by_count, True)),
    "signals": lambda: _bidder(TenCardBidder("signals", bid_with_signals, TUNED.packed())),
    "conventions": lambda: _bidder(Conventions()),
    "simulate": lambda *samples: _bidder(Simulator(*samples)),
    "search": lambda *samples: _with_best_bidder(Searcher(*samples)),
    "neural": lambda: _network("neural"),
    "natural": lambda: _network("natural"),
    "neural-2": lambda: _network("neural-2"),
    "neural-1": lambda: _network("neural-1", rules=("australian",)),
    "champion": lambda *samples: Champion(_network("neural"), *samples),
    "ismcts": _ismcts,
}
SAMPLING |= {"simulate", "search", "champion", "ismcts"}
