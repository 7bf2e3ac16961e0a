"""Playing one iteration's hands, and keeping the decisions to learn from."""

import collections
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from env500.agents import Agent, mix
from env500.agents.neural.player import decisions
from env500.agents.seating import Seating
from env500.engine.actions import PASS, bid_of
from env500.engine.cards import STRAINS
from env500.engine.chance import below, draw
from env500.engine.contracts import COLUMNS, settle
from env500.engine.deal import place_deals
from env500.engine.jit import batch_kernel
from env500.engine.moves import make_move
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.engine.state import DISCARD, STATE
from env500.engine.threads import in_parts
from env500.engine.views import look_to_act
from env500.envs.batch import BatchEnv
from env500.search.table import thread_table
from env500.training import hindsight
from env500.training.match_odds import likely_scores
from env500.training.networks import TorchAgent
from env500.training.recipe import Stage

Columns = dict[str, Array]
"""One row for each decision."""

# Ctrl-C waits for a kernel to return, so each call is kept to a fraction of a second.
_TABLES_AT_ONCE = 512
_LABELS_AT_ONCE = 4096


class Rollout(NamedTuple):
    hands: Array
    """The finished states."""
    decisions: dict[str, Columns]
    """By skill."""


def play_hands(
    stage: Stage,
    learner: TorchAgent,
    lineups: Sequence[Sequence[Agent]],
    rules: str,
    random: np.random.Generator,
    threads: int,
) -> Rollout:
    batch = BatchEnv(stage.hands, int(random.integers(2**63)), rules=rules, episode="hand")
    batch._matches.reset(None, {})
    states = batch._matches.states
    if stage.reward == "match":
        states["scores"] = likely_scores(len(states), random)
    outcomes = np.zeros((len(states), SEATS, COLUMNS), np.int8)
    if stage.method == "ppo" and "bid" in stage.skills and (stage.hints or stage.play == "table"):
        _share_tables(states, outcomes, threads)

    if stage.method == "ppo":  # even calls that are not being learned, to vary the contracts
        learner.exploring = ("bid", *stage.skills)
    if stage.method == "labels" and stage.bidder == "rules":
        lineups = [[mix("rules", agent, agent) for agent in lineup] for lineup in lineups]
    kept: dict[str, list[Columns]] = collections.defaultdict(list)
    lineup_of = random.permutation(len(states)) % len(lineups)
    for turn, (rows, actions) in enumerate(Seating(lineups).turns(states, lineup_of)):
        if stage.method == "ppo":
            found = _own_decisions(stage, learner, states, rows, outcomes, turn)
        else:
            found = _taught_decisions(stage, states, rows, actions, threads)
        for skill, columns in found:
            kept[skill].append(columns)
        _move(states, rows, actions, outcomes, stage.play == "table", stage.must_bid)
    joined = {
        skill: {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for skill, parts in kept.items()
    }
    return Rollout(states, joined)


def _share_tables(states: Array, outcomes: Array, threads: int) -> None:
    """Tables cost more than auctions, so each deal is bid four times, once with each dealer."""
    deals = -(-len(states) // SEATS)

    def work(part: slice) -> None:
        hindsight.fill_outcomes(states[part], outcomes[part])

    _in_rounds(work, deals, threads, _TABLES_AT_ONCE)
    turns, source = np.divmod(np.arange(len(states)), deals)
    cards = np.column_stack([states["hands"], states["kitty"]])[source]
    place_deals(states, cards, (states["dealer"][source] + turns) % SEATS)
    outcomes[:] = outcomes[source]


def _own_decisions(
    stage: Stage, learner: TorchAgent, states: Array, rows: Array, outcomes: Array, turn: int
) -> list[tuple[str, Columns]]:
    """What the learner has just sampled, if this turn was its own, with what the critic sees."""
    found = []
    for skill, asked, encoded, chosen, log_chance in learner.notes:
        if skill not in stage.skills:
            continue
        games = rows[asked]
        secrets = np.zeros((len(games), hindsight.SECRETS[skill]), np.int8)
        if skill == "bid":
            hindsight.bid_secrets(states, games, outcomes, secrets)
        else:
            hindsight.card_secrets(states, games, stage.hints, secrets)
        when = {"game": games, "seat": states["seat"][games], "turn": np.full(len(games), turn)}
        what = {"secrets": secrets, "chosen": chosen, "log_chance": log_chance}
        found.append((skill, encoded._asdict() | when | what))
    learner.notes.clear()
    return found


def _taught_decisions(
    stage: Stage, states: Array, rows: Array, actions: Array, threads: int
) -> list[tuple[str, Columns]]:
    """This turn's decisions, whoever made them, with the move made or a label for every move."""
    views = np.empty(len(rows), STATE)
    look_to_act(states, rows, views)
    found = []
    for skill, asked, encoded in decisions(views, np.empty_like(actions)):
        if skill not in stage.skills:
            continue
        if stage.method == "imitate":
            target = {"chosen": (encoded.actions == actions[asked, None]).argmax(axis=1)}
        else:
            target = {"labels": _labels(stage, states, rows[asked], encoded.actions, threads)}
        found.append((skill, encoded._asdict() | target))
    return found


def _labels(stage: Stage, states: Array, games: Array, choices: Array, threads: int) -> Array:
    labels = np.empty(choices.shape, np.float32)

    def work(part: slice) -> None:
        table, tricks = thread_table(), stage.solver_tricks
        hindsight.label_cards(states, games[part], choices[part], table, tricks, labels[part])

    at_once = max(1, _LABELS_AT_ONCE >> stage.solver_tricks)  # each trick solved costs more
    _in_rounds(work, len(games), threads if len(games) > 128 else 1, at_once)
    return labels


def _in_rounds(work: Callable[[slice], None], size: int, threads: int, at_once: int) -> None:
    """`work` over `range(size)`, in slices of up to `at_once`."""

    def one_round(start: int, count: int) -> None:
        in_parts(lambda a, b: work(slice(start + a, start + b)), count, threads)

    for start in range(0, size, threads * at_once):
        one_round(start, min(threads * at_once, size - start))


@batch_kernel
def _move(
    states: Array, rows: Array, actions: Array, outcomes: Array, from_table: bool, must_bid: bool
) -> None:
    for index in range(len(rows)):
        state, action = states[rows[index]], actions[index]
        if must_bid and action == PASS and state.passes == SEATS - 1:
            action = bid_of(7, below(draw(state.key, -3), STRAINS))  # so that cards get played
        make_move(state, action)
        if from_table and state.phase == DISCARD:
            settle(state, outcomes[rows[index], state.bidder])
