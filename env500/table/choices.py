"""The agents that the page may choose among: those that ship, and those named at the start."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence

from env500.agents import Agent, load
from env500.agents.composite import Partners, Parts, Seats
from env500.table.match import name_of

SHIPPED = (
    "natural",
    "neural",
    "champion",
    "rules",
    "cautious",
    "aggressive",
    "signals",
    "point_count",
    "losing_tricks",
    "always_pass",
    "simulate",
    "search",
    "neural-1",
    "random",
)


class Cast:
    """All are loaded at once, so that a bad name is refused before the page opens."""

    def __init__(self, given: Iterable[str]) -> None:
        self._by_name = {name: load(name) for name in dict.fromkeys([*given, *SHIPPED])}
        self.agents = list(self._by_name.values())

    def __getitem__(self, name: str) -> Agent:
        return self._by_name[name]

    def recorded_as(self, name: str) -> Agent | None:
        """A name in a file is never loaded, since an agent can run code."""
        return next((agent for agent in self.agents if name_of(agent) == name), None)

    @contextlib.contextmanager
    def copies(self, agents: Sequence[Agent]) -> Iterator[list[Agent]]:
        """For another thread. Ours keep no state, but a user's may hold a program."""
        names = dict(zip(self.agents, self._by_name, strict=True))
        with contextlib.ExitStack() as loaded:
            copies = {
                agent: agent if is_ours(agent) else loaded.enter_context(load(names[agent]))
                for agent in dict.fromkeys(agents)
            }
            yield [copies[agent] for agent in agents]

    def close(self) -> None:
        for agent in self.agents:
            agent.close()


def is_ours(agent: Agent) -> bool:
    if isinstance(agent, Parts | Partners | Seats):
        return all(map(is_ours, agent.members))
    return agent.built_in
