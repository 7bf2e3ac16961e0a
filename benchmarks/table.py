"""How soon `env500 table` answers, with `neural` at the other seats, and while a hint is under way.

The server is a new process, so its first move counts. The peer is a bare request to it.
"""

import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from typing import Any

HANDS, HINTED_HANDS = 12, 3
Wait = list[float]  # the seconds to answer the person's move, and then each agent's that follows


class Page:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {"Origin": f"http://127.0.0.1:{port}"}
        self.seconds: Wait = []

    def ask(self, name: str, **body: Any) -> Any:
        content = json.dumps(body).encode() if body else None
        began = time.perf_counter()
        self._connection.request("POST" if body else "GET", f"/api/{name}", content, self._headers)
        answer = json.load(self._connection.getresponse())
        self.seconds.append(time.perf_counter() - began)
        return answer

    def hang_up(self) -> None:
        self._connection.close()

    def until_own_turn(self, scene: Any) -> Any:
        while scene["awaits_agent"]:
            scene = self.ask("step", turn=scene["turn"])
        return scene


def some_move(scene: Any) -> list[str]:
    if scene["phase"] == "bid":
        return ["PASS"] if scene["contract"] else ["6H"]
    plays = [play["action"] for card in scene["hand"] for play in card["plays"]]
    return plays[-(scene["to_discard"] or 1) :]


def play(page: Page, port: int, with_hints: bool) -> list[Wait]:
    scene, waits, hints = page.ask("table"), [], []
    for _ in range(HINTED_HANDS if with_hints else HANDS):
        if scene["is_over"]:
            scene = page.ask("new", turn=scene["turn"], chosen=page.ask("choices")["chosen"])
        elif scene["phase"] == "over":
            scene = page.ask("next", turn=scene["turn"])
        scene = page.until_own_turn(scene)
        while scene["phase"] != "over":
            if with_hints:
                turn = {"turn": scene["turn"]}
                hints.append(threading.Thread(target=Page(port).ask, args=["hint"], kwargs=turn))
                hints[-1].start()
                time.sleep(0.2)
            page.seconds.clear()
            scene = page.until_own_turn(
                page.ask("move", turn=scene["turn"], actions=some_move(scene))
            )
            waits.append(page.seconds.copy())
            for hint in hints:
                hint.join()
                page.hang_up()  # as the server will have, if the hint had to compile
    return waits


def summary(seconds: list[float]) -> str:
    first, median, worst = (
        1000 * s for s in (seconds[0], statistics.median(seconds), max(seconds))
    )
    return (
        f"{len(seconds)} times, first {first:.0f} ms, median {median:.0f} ms, worst {worst:.0f} ms"
    )


def report(label: str, waits: list[Wait], peer: float) -> None:
    answers = [seconds for wait in waits for seconds in wait]
    in_peers = statistics.median(answers) / peer
    rounds = [sum(wait) for wait in waits]
    slowest = waits[rounds.index(max(rounds))]
    print(label)
    print(f"  One move: {summary(answers)}; the median is {in_peers:.0f} bare requests")
    print(f"  A move and all replies: {summary(rounds)}; the worst had {len(slowest)} moves")


def main() -> None:
    command = [sys.executable, "-m", "env500", "table", "--port", "0", "--no-browser"]
    command += ["--partner", "neural", "--seed", "3"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            assert server.stdout is not None
            port = int(re.findall(r":(\d+)/", server.stdout.readline())[0])
            page = Page(port)
            alone = play(page, port, with_hints=False)
            beside_hints = play(page, port, with_hints=True)
            began = time.perf_counter()
            for _ in range(200):
                page.ask("choices")
            peer = (time.perf_counter() - began) / 200
        finally:
            server.kill()
    report("In ordinary play", alone, peer)
    report("While a hint is being worked out", beside_hints, peer)


if __name__ == "__main__":
    main()
