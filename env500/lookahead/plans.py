"""What is worth trying in a position. A plan is one move, or all the discards that are left."""

import itertools

import numpy as np

from env500.agents.asking import ask
from env500.agents.base import Agent
from env500.engine.actions import FIRST_CARD, MISERE
from env500.engine.cards import BY_DEPTH, KITTY_SIZE
from env500.engine.moves import try_move
from env500.engine.native import Array
from env500.game.game import game_of
from env500.game.view import View, clone

Plan = tuple[int, ...]
_ONLY_ROW = np.zeros(1, np.int64)


def plans_for(view: View) -> list[Plan]:
    if view.phase != "discard":
        return [(action,) for action in view.legal_actions()]
    record = view.state
    hand, from_the_top = int(record["hands"][view.seat]), record["contract"] >= MISERE
    suits = [
        [FIRST_CARD + card for card in suit if card >= 0 and (hand >> card) & 1]
        for suit in BY_DEPTH[record["trump"]].tolist()
    ]
    suits = [suit if from_the_top else suit[::-1] for suit in suits]
    # Within a suit the least wanted cards go first, so only the number from each is a choice.
    wanted, plans = KITTY_SIZE - len(view.discards), []
    for chosen in itertools.combinations_with_replacement(range(len(suits)), wanted):
        plan = [card for n, suit in enumerate(suits) for card in suit[: chosen.count(n)]]
        if len(plan) == wanted:
            plans.append(tuple(sorted(plan)))
    return plans


def usual_plan(view: View, deals: Array, agent: Agent) -> Plan:
    """What an agent would do. Any deal that fits the view serves."""
    game = game_of(clone(deals[:1]))
    plan: list[int] = []
    while not plan or (view.phase == game.phase == "discard"):
        plan.append(int(ask(agent, game.states, _ONLY_ROW, None)[0]))
        try_move(game.states, plan[-1])
    return tuple(sorted(plan))


def distinct_plans(view: View, first: Plan) -> list[Plan]:
    """`first` and the others, with only one of each run of cards that nothing can come between."""
    record = view.state
    hand = int(record["hands"][view.seat])
    gone = int(np.bitwise_or.reduce(record["played"]) | record["discards"])
    if record["trick_size"]:
        gone &= ~(1 << int(record["winning_card"]))
    top_of_run: dict[Plan, Plan] = {}
    for suit in BY_DEPTH[record["trump"]].tolist() if view.phase == "play" else ():
        still_out = (card for card in suit if card >= 0 and not (gone >> card) & 1)
        for is_held, run in itertools.groupby(still_out, lambda card: (hand >> card) & 1):
            plays = [(FIRST_CARD + card,) for card in run]
            top_of_run |= dict.fromkeys(plays * is_held, plays[0])
    distinct: dict[Plan, Plan] = {}
    for plan in [first, *plans_for(view)]:
        distinct.setdefault(top_of_run.get(plan, plan), plan)
    return list(distinct.values())
