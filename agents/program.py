"""A program that speaks the agent protocol. It needs nothing from env500, so any language will do.

env500 arena "bid=cmd:python agents/program.py" rules --deals 2000
"""

import json
import sys
from typing import Any


def choose(view: dict[str, Any], legal: list[str]) -> str:
    """Bid the longest suit, a trick for each card, each ace, the joker and the kitty."""
    if view["phase"] == "bid":
        suits = [card[0] for card in view["hand"] if card != "JOKER"]
        suit = max("SCDH", key=suits.count)
        winners = sum(card == "JOKER" or card[1] == "A" for card in view["hand"])
        bid = f"{min(8, 1 + suits.count(suit) + winners)}{suit}"
        return bid if bid in legal else "PASS"
    return legal[0]


def serve(options: dict[str, Any]) -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if request["protocol"] != 1:
            sys.exit(f"protocol {request['protocol']} is newer than this program")
        action = choose(request["view"], request["legal"])
        reply = {"id": request["id"], "action": action, "env500_options": options}
        print(json.dumps(reply), flush=not request.get("more"))


if __name__ == "__main__":
    serve({"batch": 256, "skip_forced": True})
