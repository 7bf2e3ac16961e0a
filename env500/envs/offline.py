"""Played games as arrays, for offline learning."""

import functools
import itertools
from collections.abc import Iterable

import numpy as np

from env500.encodings import Encoding
from env500.encodings.encoding import EncodingLike, for_rules
from env500.engine.deal import rewind
from env500.engine.jit import kernel
from env500.engine.moves import make_move
from env500.engine.native import Array, local_copy, overwrite
from env500.engine.seats import MOST_SIDES, NOBODY
from env500.engine.state import OVER, STATE
from env500.engine.views import look_as_each
from env500.envs.rewards import pay_hand
from env500.envs.settings import REWARDS, Settings
from env500.game.game import Game
from env500.game.records import Recordable, as_game, each_game, hands_of
from env500.game.rules import Rules
from env500.game.view import views_of
from env500.support.checks import one_of


@kernel
def _replay(hands: Array, states: Array) -> None:
    """Fill `states` with the state before each move of a hand."""
    last = hands[0]
    state = local_copy(last)
    rewind(state)
    state.match_winner = NOBODY
    for side in range(MOST_SIDES):
        state.scores[side] -= last.points[side]
    for move in range(last.move_count):
        overwrite(states[move], state)
        make_move(state, last.moves[move])


def to_arrays(
    games: Recordable | Iterable[Recordable],
    reward: str = "margin",
    episode: str | None = None,
    encoding: EncodingLike = "roles",
) -> dict[str, Array]:
    """One row for each move: what the seat saw, what it did, and what its side went on to earn.

    Args:
        games: one game or many, such as `records.read(path)`.
        reward: `"margin"`, `"points"` or `"win"`, as in the environments.
        episode: returns are summed to the end of the `"hand"` or of the `"match"`. By default it
            is the match for `"win"`, and otherwise the hand.
        encoding: of the observations, and of the slots that number the masks and actions.

    Returns:
        `observations`, `masks`, `actions`, `seats`, `returns`, `episodes` (numbered from 0), and
        `complete`, which is false where the game stops before the episode's end.
    """
    if episode is None:
        episode = "match" if one_of("reward", reward, REWARDS) == "win" else "hand"
    setup = Settings(episode=episode, reward=reward).setup
    recorded = map(as_game, each_game(games))
    first = list(itertools.islice(recorded, 1))
    rules = first[0].rules if first else Rules()
    rows_of = functools.partial(_rows, for_rules(encoding, rules))
    no_moves = Game(rules, seed=0).states
    parts = [rows_of(no_moves, np.zeros(rules.players), 0, False)]  # no rows, but their shapes
    number = 0
    for game in itertools.chain(first, recorded):
        hands = [hand for hand in hands_of(game) if hand["move_count"][0]]
        for run in [[hand] for hand in hands] if episode == "hand" else [hands] if hands else []:
            earned = np.array([_rewards(setup, hand) for hand in run])
            to_come = earned[::-1].cumsum(axis=0)[::-1]
            complete = run[-1]["phase"][0] == OVER if episode == "hand" else game.winner is not None
            parts += [rows_of(*pair, number, complete) for pair in zip(run, to_come, strict=True)]
            number += 1
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _rewards(setup: Array, hand: Array) -> Array:
    """Each seat's reward for a hand. One in progress has no points and no winner, so gives 0."""
    rewards = np.zeros(hand["rules"]["players"].item())
    _pay(setup, hand, rewards)
    return rewards


@kernel
def _pay(setups: Array, hands: Array, rewards: Array) -> None:
    pay_hand(setups[0], hands[0], rewards)


def _rows(
    encoding: Encoding, hand: Array, returns: Array, episode: int, complete: bool
) -> dict[str, Array]:
    moves = int(hand["move_count"][0])
    states = np.empty(moves, STATE)
    _replay(hand, states)
    seats = states["seat"].astype(np.int64)
    views = np.empty(moves, STATE)
    look_as_each(states, seats, views)
    encoded = views_of(views).encode(encoding)
    return {
        "observations": encoded.observation,
        "masks": encoded.action_mask,
        "actions": encoding.kernels.slots_of(states, hand["moves"][0, :moves].astype(np.int64)),
        "seats": seats,
        "returns": returns[seats].astype(np.float32),
        "episodes": np.full(moves, episode, np.int64),
        "complete": np.full(moves, complete),
    }
