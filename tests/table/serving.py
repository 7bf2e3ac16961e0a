"""A real server in a thread, and a client that keeps all that it is sent."""

import contextlib
import errno
import http.client
import json
import threading

from env500 import ACTIONS
from env500.agents import load
from env500.table import server
from env500.table.duplicate import Duplicate
from env500.table.match import Match
from env500.table.players import Roster
from env500.table.table import BrowserTable
from env500.table.words import AGENTS


class Client:
    def __init__(self, port, served=None):
        self.port, self.served, self.received = port, served, []
        self.address = f"http://127.0.0.1:{port}"

    def send(self, path, body=None, **headers):
        """The status and the body. A header that is None is left out."""
        headers = {"Origin": self.address} | headers
        headers = {k.replace("_", "-"): v for k, v in headers.items() if v is not None}
        content = json.dumps(body) if isinstance(body, dict) else body
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET" if body is None else "POST", path, content, headers)
            response = connection.getresponse()
            answer = response.read()
        self.headers = {name: value for name, value in response.getheaders() if name != "date"}
        self.received.append((path, response.status, self.headers, answer))
        is_json = self.headers["content-type"] == "application/json"
        return response.status, json.loads(answer) if is_json else answer.decode()

    @property
    def scene(self):
        return self.send("/api/table")[1]

    def act(self, name, **more):
        return self.send(f"/api/{name}", {"turn": self.scene["turn"]} | more)

    def wait_for_turn(self):
        while (scene := self.scene)["awaits_agent"]:
            assert self.act("step")[0] == 200
        return scene

    def play_hand(self, agent="rules"):
        player = load(agent)
        while self.wait_for_turn()["phase"] != "over":
            action = ACTIONS[player.choose(self.served.match.game.view())]
            assert self.act("move", actions=[action])[0] == 200
        return self.scene


@contextlib.contextmanager
def serving(game, others="rules", seat=0, rival=None, time_limit=30.0):
    roster = Roster([others, *AGENTS])
    agents = [roster[others]] * game.rules.players
    agents[seat] = roster["rules"]
    match = Match(game, seat, agents, rival and Duplicate.begin(game, seat, rival))
    match.keep()
    table = BrowserTable(match, roster, time_limit)
    table.turn = 0
    table.save()
    with server.listen(0) as listener, contextlib.closing(roster), contextlib.closing(table):
        port = listener.getsockname()[1]
        running = server.Server(table, port)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield Client(port, table)
        finally:
            running.should_exit = True
            thread.join()


def with_calls(game, calls):
    for call in calls.split():
        game.play(call)
    return game


def full_disk(_):
    raise OSError(errno.ENOSPC, "No space left on device")
