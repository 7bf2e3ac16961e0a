"""The agent interface."""

import functools
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from env500.agents.chances import BadChances, as_chances, draw_actions, one_hot
from env500.engine.jit import batch_kernel
from env500.engine.moves import first_illegal
from env500.engine.native import Array
from env500.engine.state import OVER
from env500.game.notation import action_array, read_action
from env500.game.refusals import refusal
from env500.game.rules import Rules, as_rules
from env500.game.view import View, Views
from env500.support.checks import shown

Progress = Callable[[Sequence[int] | Array], None]
"""Is told the rows that are being worked on. The time limit is for each such step."""


class AgentError(RuntimeError):
    """An agent failed to give a legal action."""

    def __init__(self, message: str, view: View | None = None) -> None:
        super().__init__(message)
        self.view = view
        """The position that it failed on, if known."""


class Agent:
    """Chooses actions from views. Override `act`, which is fast, or `choose`, which is simple.

    To mix its moves, override only `strategy` or `probabilities`. It then draws from those.

    One agent may be asked about many games and seats in any order, so it should keep nothing
    between calls: a view holds the hand's whole history, and a `seed` for random choices.
    """

    _name: str | None = None
    trained_on: tuple[str, ...] = ()
    """The rules that it was trained under, as text. It is empty if they are not known."""
    temperature: float | None = None
    """A network's: at 0 it makes its best move, and above that it draws. Others have none."""
    built_in = False  # ours, and so under no time limit
    is_thread_safe = False  # and so several threads may ask it at once
    deals_per_task = 128  # about a second's work

    @property
    def name(self) -> str:
        return self._name or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def act(self, views: Views) -> Array:
        """One action index for each view.

        Args:
            views: a batch of views, each with a move to make.
        """
        if self._gives_only_chances():
            turns_of(views)
            return draw_actions(views, checked_chances(self, views, self.strategy(views)))
        return self._choose_each(views, lambda _: None)

    def act_stepwise(self, views: Views, working_on: Progress) -> Array:
        """As `act`. An agent that takes a few rows at a time tells `working_on` of each step."""
        if not self._defines("act") and self._defines("choose"):
            return self._choose_each(views, working_on)
        return self.act(views)

    def _choose_each(self, views: Views, working_on: Progress) -> Array:
        self._require_override()
        actions = np.empty(len(many_views(views)), np.int64)
        for row, view in enumerate(views):
            working_on([row])
            try:
                actions[row] = read_action(self.choose(view), view.bidding)
            except AgentError:
                raise
            except (Exception, SystemExit) as error:
                raise AgentError(f"{type(error).__name__}: {error}", view) from error
        return actions

    def choose(self, view: View) -> int | str:
        """The action for one view, as an index or as text.

        Args:
            view: what the seat to act knows.
        """
        self._require_override()
        return int(self.act(Views([one_view(view)]))[0])

    def probabilities(self, views: Views) -> Array:
        """How much it favours each action, shape (n, 75). By default, all goes to its choice.

        Args:
            views: a batch of views, each with a move to make.
        """
        packed = turns_of(views)
        if self._gives_only_chances() and self._defines("strategy"):
            return self.strategy(views)
        actions = action_array(self.act(views), len(views))
        if (row := first_illegal(packed, actions)) >= 0:
            why = refusal(views[row].states, int(actions[row]))
            raise AgentError(str(why), views[row])
        return one_hot(actions)

    def strategy(self, views: Views) -> Array:
        """The chance that it makes each move, shape (n, 75). By default, its `probabilities`.

        Args:
            views: a batch of views, each with a move to make.
        """
        return self.probabilities(views)

    @property
    def draws_moves(self) -> bool:
        """Whether its `strategy` may say more than its `act`, which is quicker to ask."""
        return self._defines("strategy", "probabilities")

    @property
    def states_strategy(self) -> bool:
        """Whether its maker has said how it really plays, so that nobody need find out."""
        return self._defines("strategy") or self._gives_only_chances()

    def tempered(self, temperature: float) -> "Agent":
        """A copy whose networks play at this temperature, or itself if it has none."""
        return self

    def close(self) -> None:
        """Release what the agent holds, such as a process. It may still be used afterwards."""

    @functools.cached_property
    def is_quick(self) -> bool:
        """Whether it can be asked about thousands of imagined deals for each real decision."""
        return self._defines("act") or self._gives_only_chances()

    def agent_for(self, seat: int, phase: int) -> "Agent":
        """The agent that really makes this seat's moves in this phase."""
        return self

    def names_part(self, seat: int, phase: int) -> bool:
        """Whether its maker chose who makes these moves, as `mix(play=...)` does."""
        return False

    def check_rules(self, rules: Rules) -> None:
        """Refuse, before any work, a pack or a number of players that it cannot play."""

    def warnings_for(self, rules: Rules) -> list[str]:
        """Any warnings about playing under these rules. It gives each only once."""
        return []

    def _defines(self, *methods: str) -> bool:
        """Whether its class overrides any of them."""
        return any(getattr(type(self), name) is not getattr(Agent, name) for name in methods)

    def _gives_only_chances(self) -> bool:
        return not self._defines("act", "choose") and self._defines("strategy", "probabilities")

    def _require_override(self) -> None:
        if not self._defines("act", "choose", "strategy", "probabilities"):
            raise NotImplementedError(
                f"{self.name} must define act(views), choose(view) or strategy(views)"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<agent {self.name}>"


def checked_chances(agent: Agent, views: Views, given: object) -> Array:
    """The chances that an agent gave for these views, with each row scaled to sum to 1."""
    try:
        return as_chances(views, given)
    except BadChances as fault:
        view = None if fault.row is None else views[fault.row]
        raise AgentError(f"agent {agent.name} must give probabilities {fault}", view) from None


def rules_met(agent: Agent) -> Rules:
    """The first that it was trained under, or else the usual ones."""
    return as_rules(next(iter(agent.trained_on), "australian"))


def warn_of_unmet_rules(agents: Iterable[Agent | None], rules: Rules) -> None:
    """Call it before the agents are copied to workers, so that the copies have nothing to say."""
    messages = []
    for agent in (agent for agent in agents if agent is not None):
        agent.check_rules(rules)
        messages += agent.warnings_for(rules)
    for message in dict.fromkeys(messages):
        warnings.warn(message, stacklevel=1)


@batch_kernel
def _first_waiting(views: Array) -> int:
    for row in range(len(views)):
        if views[row].seat != views[row].viewer:
            return row
    return -1


def turns_of(views: object) -> Array:
    """The records of views that each have a move to make."""
    packed = many_views(views).states
    if (row := _first_waiting(packed)) >= 0:
        why = "the game is over" if packed["phase"][row] == OVER else "it is not this seat's turn"
        raise ValueError(f"view {row} has no move to make: {why}")
    return packed


def many_views(views: object) -> Views:
    if not isinstance(views, Views):
        raise TypeError(f"act takes Views (for one view, call choose), not {shown(views)}")
    return views


def one_view(view: object) -> View:
    if not isinstance(view, View):
        raise TypeError(f"choose takes a View, as game.view() gives, not {shown(view)}")
    return view


class CompiledAgent(Agent):
    """A kernel `(views, actions, *settings)` that fills in an action for each view."""

    built_in = is_thread_safe = True
    deals_per_task = 2048

    def __init__(self, name: str, kernel: Callable[..., None], *settings: Any) -> None:
        self.name, self._kernel, self._settings = name, kernel, settings

    def act(self, views: Views) -> Array:
        packed = turns_of(views)
        actions = np.empty(len(packed), np.int64)
        self._kernel(packed, actions, *self._settings)
        return actions

    def runs(self, kernel: Callable[..., None]) -> bool:
        return self._kernel is kernel


class FunctionAgent(Agent):
    """A plain function of one view."""

    def __init__(self, function: Callable[[View], int | str], name: str | None = None) -> None:
        self.name = name or str(getattr(function, "__name__", "function"))
        self._function = function

    def choose(self, view: View) -> int | str:
        return self._function(one_view(view))
