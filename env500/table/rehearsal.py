"""Loading every kernel that the table needs, so that the first real move is as quick as any."""

from collections.abc import Sequence

from env500.agents import Agent, load
from env500.game import records
from env500.game.game import Game
from env500.game.notation import ACTIONS
from env500.game.refusals import refusal
from env500.game.rules import Rules
from env500.table.choices import is_ours
from env500.table.duplicate import play_again


def rehearse(rules: Rules, agents: Sequence[Agent]) -> None:
    """Users' agents are left alone, since asking them might have effects."""
    stand_in = load("natural")
    table = [agent if is_ours(agent) and agent.is_quick else stand_in for agent in agents]
    game = Game(rules, seed=0, max_hands=1)
    refusal(game.states, ACTIONS.index("JOKER"))
    game.play("7H")
    while game.seat is not None:
        game.play(table[game.seat].choose(game.view()))
    records.dumps(game)
    play_again(game, 0, table, None)
