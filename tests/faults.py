"""Agents that fail on purpose, and a check that their processes are gone."""

import contextlib
import shlex
import sys

import psutil

from env500.arena import compare

# It fails on holding the marked hand, after starting a child and leaving an orphan.
PROGRAM = """
import json, os, subprocess, sys, time
hand, fault, pids = sys.argv[1:]
for line in sys.stdin:
    request = json.loads(line)
    reply = {"id": request["id"], "action": request["legal"][0]}
    if " ".join(request["view"]["hand"]) == hand:
        with open(pids, "a") as file:
            child = subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL)
            subprocess.run("sleep 60 >/dev/null & echo $!", shell=True, stdout=file)
            print(os.getpid(), child.pid, file=file)
        exec(fault)
    print(json.dumps(reply), flush=True)
"""


def marked_hand(deal, **settings):
    """Seat 0's cards on one of the arena's deals."""
    rows = compare("rules", "rules", first=deal, deals=1, keep_hands=True, **settings).hands()
    return rows.seat_0[0]


def faulty_script(folder, hand, fault):
    path = folder / "faulty.py"
    path.write_text(
        "import os, sys, time\n"
        "def choose(view):\n"
        f"    if ' '.join(view.hand) == {hand!r}:\n"
        f"        {fault}\n"
        "    return view.legal_actions()[0]\n"
    )
    return str(path)


def faulty_program(folder, hand, fault):
    (folder / "bot.py").write_text(PROGRAM)
    words = [sys.executable, "-S", folder / "bot.py", hand, fault, folder / "pids"]
    return f"cmd:{shlex.join(map(str, words))}"


def started(folder):
    """The faulty program's processes, once it has reached its fault."""
    path = folder / "pids"
    return [int(pid) for pid in path.read_text().split()] if path.exists() else []


def survivors(pids):
    alive = []
    for pid in pids:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            for _ in range(100):  # a signal takes a moment to land
                with contextlib.suppress(psutil.TimeoutExpired):
                    process.wait(0.05)
                if process.status() == psutil.STATUS_ZOMBIE:
                    break
            else:
                alive.append(pid)
    return alive
