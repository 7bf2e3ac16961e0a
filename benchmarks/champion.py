"""`champion` against `neural`: its gain, and the time that each of its decisions takes.

python benchmarks/champion.py --deals 1000
"""

import time

import numpy as np
import typer

from env500 import View
from env500.agents import Agent, load
from env500.arena import compare


class Timed(Agent):
    def __init__(self, agent: Agent) -> None:
        self.name, self._agent = agent.name, agent
        self.seconds: list[float] = []

    def choose(self, view: View) -> int | str:
        began = time.process_time()
        action = self._agent.choose(view)
        if len(view.legal_actions()) > 1:
            self.seconds.append(time.process_time() - began)
        return action


def main(
    deals: int = 200,
    seed: int = 1,
    first: int = 0,
    rules: str = "australian",
    agent: str = "champion",
) -> None:
    timed = Timed(load(agent))
    compare(timed, "neural", deals=2, rules=rules, workers=1, time_limit=None)  # compiles
    timed.seconds.clear()
    result = compare(
        timed,
        "neural",
        deals=deals,
        seed=seed,
        first=first,
        rules=rules,
        workers=1,
        time_limit=None,
    )
    seconds = np.array(timed.seconds)
    print(repr(result))
    print(
        f"{len(seconds):,} unforced decisions took {seconds.mean():.3f} CPU s on average,", end=" "
    )
    print(f"and {seconds.max():.2f} s at worst")


if __name__ == "__main__":
    typer.run(main)
