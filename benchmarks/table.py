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

HANDS = 12


class Page:
    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._headers = {"Origin": f"http://127.0.0.1:{port}"}

    def ask(self, name: str, **body: Any) -> Any:
        content = json.dumps(body).encode() if body else None
        self._connection.request("POST" if body else "GET", f"/api/{name}", content, self._headers)
        return json.load(self._connection.getresponse())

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


def play(page: Page, port: int, with_hints: bool) -> list[float]:
    """The seconds from each move until the agents have all replied."""
    scene, waits, hints = page.ask("table"), [], []
    for _ in range(1 if with_hints else HANDS):
        if scene["is_over"]:
            scene = page.ask("new", turn=scene["turn"], **page.ask("choices")["chosen"])
        elif scene["phase"] == "over":
            scene = page.ask("next", turn=scene["turn"])
        scene = page.until_own_turn(scene)
        while scene["phase"] != "over":
            if with_hints:
                turn = {"turn": scene["turn"]}
                hints.append(threading.Thread(target=Page(port).ask, args=["hint"], kwargs=turn))
                hints[-1].start()
                time.sleep(0.2)
            began = time.perf_counter()
            scene = page.until_own_turn(
                page.ask("move", turn=scene["turn"], actions=some_move(scene))
            )
            waits.append(time.perf_counter() - began)
            for hint in hints:
                hint.join()
                page.hang_up()  # as the server will have, if the hint had to compile
    return waits


def report(label: str, waits: list[float], peer: float) -> None:
    first, median, worst = (
        1000 * wait for wait in (waits[0], statistics.median(waits), max(waits))
    )
    print(f"{label}: first {first:.0f} ms, median {median:.0f} ms, worst {worst:.0f} ms", end=" ")
    print(f"over {len(waits)} moves; the median is {median / 1000 / peer:.0f} bare requests")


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
    report("A move and its replies", alone, peer)
    report("The same during a hint", beside_hints, peer)


if __name__ == "__main__":
    main()
