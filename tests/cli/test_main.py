import signal
import threading

import pytest

import env500
from env500 import Game, records
from env500.agents.base import CompiledAgent


def test_the_version_is_printed(cli):
    assert cli("--version") == (0, f"env500 {env500.__version__}\n", "")


def test_running_out_of_memory_is_a_message(cli, monkeypatch):
    monkeypatch.setattr("env500.game.records.read", lambda _: bytes(2**62))
    status, _, err = cli("solve", "any.txt")
    assert (status, err) == (1, "env500: not enough memory: ask for less, or raise the limit\n")


def test_a_system_without_hang_ups_runs_commands(cli, monkeypatch):
    monkeypatch.delattr(signal, "SIGHUP")
    assert cli("--help")[0] == 0


@pytest.mark.parametrize(
    "command",
    [
        "play --resume game.txt --opponents rules --partner rules --adviser random",
        "play --resume game.txt --opponents rules --partner rules --adviser rules --seat 1",
        "replay game.txt --agent rules",
        "arena cautious rules --deals 1",
    ],
    ids=["an agent's move", "a hint", "replay", "arena"],
)
def test_a_stop_is_heard_while_an_agent_is_in_a_kernel(command, cli, monkeypatch, tmp_path):
    game, released, outcome = Game(seed=0), threading.Event(), []
    game.play("PASS")
    while game.seat != 1:
        game.play("PASS")
    monkeypatch.chdir(tmp_path)
    records.save(game, "game.txt")
    main_thread = threading.get_ident()

    def deaf_as_a_kernel(*_):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        signal.pthread_kill(main_thread, signal.SIGTERM)
        outcome.append(released.wait(20))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    monkeypatch.setattr(CompiledAgent, "act", deaf_as_a_kernel)
    monkeypatch.setattr("builtins.input", lambda _: "hint")
    status = cli(*command.split())[0]
    still_thinking = not outcome
    released.set()
    assert (still_thinking, status) == (True, 0 if command.startswith("play") else 130)
    assert [path.name for path in tmp_path.iterdir()] == ["game.txt"]
