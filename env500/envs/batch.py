"""Thousands of games in one call, with the caller at every seat."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from env500.engine.moves import first_illegal
from env500.engine.native import Array
from env500.engine.state import OVER, empty_states
from env500.engine.views import look_to_act
from env500.envs.games import Games, OnGames, Step
from env500.envs.lineups import self_play
from env500.envs.settings import Settings
from env500.game.game import Game, game_of
from env500.game.notation import action_array
from env500.game.refusals import refusal
from env500.game.view import Views, views_of
from env500.support.checks import flag, integer
from env500.support.threads import cores

_GAMES_PER_THREAD = 4096  # fewer do not repay waking a thread


class BatchEnv(OnGames):
    """Independent games, stepped together and reset automatically.

    Args:
        num_games: how many.
        seed: decides every deal of every game.
        threads: the most threads to use; by default, all cores.
        copy: if False, each step overwrites the last one's arrays, which is faster.
        settings: those of `env500.env`, but for `render_mode`.
    """

    def __init__(
        self,
        num_games: int,
        seed: int | None = None,
        *,
        threads: int | None = None,
        copy: bool = True,
        **settings: Any,
    ) -> None:
        checked = Settings(**settings)
        threads = cores() if threads is None else integer("threads", threads, 1, 4096)
        self._copies = flag("copy", copy)
        self._games = Games(num_games, seed, checked, [self_play(checked)])
        self._threads = max(1, min(threads, len(self) // _GAMES_PER_THREAD))

    def __len__(self) -> int:
        return self._games.size

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Step:
        """Start a new episode in every game.

        Args:
            seed: starts again from the first deals of that seed.
            options: may fix these episodes' first `"deal"` and starting `"scores"`: one for all
                games, or a list with one for each.
        """
        games = self._games
        with games.lock:
            games.reset(seed, options)
            return games.show(self._next_step())

    def step(self, actions: Any) -> Step:
        """Make one move in every game. If any action is refused, no game changes.

        Args:
            actions: for each game, a slot that its action mask allows.
        """
        games = self._games
        with games.lock:
            checked = games.actions_in(actions, threads=self._threads)
            return games.step(checked, self._next_step(), self._threads)

    def _next_step(self) -> Step:
        return self._games.new_step() if self._copies else self._games.reused_step()

    def views(self) -> Views:
        """The view of the seat to act in every game, to hand to an agent."""
        games = self._games
        games.require_started()
        views = empty_states(len(self))
        with games.lock:
            look_to_act(games.states, games.rows, views)
        return views_of(views)

    def slots(self, actions: Any) -> Array:
        """An agent's actions as `step` takes them: `batch.slots(agent.act(batch.views()))`.

        Args:
            actions: for each game, a legal index into `env500.ACTIONS`.
        """
        games = self._games
        games.require_waiting()
        checked = action_array(actions, len(self))
        with games.lock:
            if (row := first_illegal(games.states, checked)) >= 0:
                raise refusal(games.copy_of([row]), int(checked[row]), f"row {row}: ")
            return self.encoding.kernels.slots_of(games.states, checked)

    def state(self) -> Array:
        """Every game's all-seeing state, as the AEC environment's `state()` gives it."""
        games = self._games
        games.require_started()
        with games.lock:
            return games.settings.critic_states(games.states, games.states["seat"])

    def game(self, row: int) -> Game:
        """A copy of one game from its current hand on, to read or to play ahead.

        Args:
            row: which game.
        """
        states = self._games.copy_of([integer("row", row, 0, len(self) - 1)])
        return game_of(states, self._games.settings.max_hands)

    def final_observation(self, row: int) -> Array:
        """What each seat saw when a game's last episode ended: a row for each seat.

        Args:
            row: which game.
        """
        seats = np.arange(self.rules.players)
        finals = self._games.copy_of(
            [integer("row", row, 0, len(self) - 1)] * len(seats), final=True
        )
        if finals["phase"][0] != OVER:
            raise ValueError(f"no episode has ended in row {row} yet")
        return self._games.settings.observe(finals, seats)[0]

    def close(self) -> None:
        """Release what the `fixed` agent holds, such as a process."""
        self._games.close()

    def __repr__(self) -> str:
        return f"BatchEnv({len(self)})"
