"""Reading and printing commands, for each shell."""

import subprocess
from pathlib import PureWindowsPath
from types import SimpleNamespace

import psutil
import pytest

from env500.support.shell import command_line, split_command

WORDS = [PureWindowsPath(r"C:\runs\a"), 7, "O'Brien & $on", "bid=a,play=b", "my runs\\", "5%", ""]


def be_on(system, monkeypatch, *parents):
    processes = [SimpleNamespace(name=lambda name=name: name) for name in parents]
    monkeypatch.setattr("env500.support.shell.os", SimpleNamespace(name=system))
    monkeypatch.setattr(psutil.Process, "parents", lambda _: processes)


@pytest.mark.parametrize(
    "words",
    [
        [r"C:\Program Files\My Bot\bot.py", r"C:\plain\path"],
        [r"C:\Users\O'Brien\bot.py", "", r"\\server\a share\x"],
    ],
)
def test_quotes_come_off_and_backslashes_stay_on_windows(words, monkeypatch):
    be_on("nt", monkeypatch)
    command = subprocess.list2cmdline(words) + r""" --book="D:\my books\a" 'D:\b c'"""
    assert split_command(command) == [*words, r"--book=D:\my books\a", r"D:\b c"]
    with pytest.raises(ValueError, match="No closing quotation"):
        split_command(f'{command} "open')


@pytest.mark.parametrize("parents", [[], ["env500.exe", "CMD.EXE", "pwsh.exe"]])
def test_a_command_is_quoted_for_cmd(parents, monkeypatch):
    be_on("nt", monkeypatch, *parents)
    quoted = r'''C:\runs\a 7 "O'Brien & $on" "bid=a,play=b" "my runs\\" "5"^%"" ""'''
    assert command_line(*WORDS) == quoted


@pytest.mark.parametrize("shell", ["powershell.exe", "pwsh.exe"])
def test_a_command_is_quoted_for_powershell(shell, monkeypatch):
    be_on("nt", monkeypatch, "python.exe", shell, "cmd.exe")
    quoted = r"C:\runs\a 7 'O''Brien & $on' 'bid=a,play=b' 'my runs\' '5%' ''"
    assert command_line(*WORDS) == quoted


@pytest.mark.parametrize("system", ["posix", "nt"])
def test_a_command_is_quoted_for_bash(system, monkeypatch):
    be_on(system, monkeypatch, "bash.exe")
    quoted = r"""'C:\runs\a' 7 'O'"'"'Brien & $on' bid=a,play=b 'my runs\' 5% ''"""
    assert command_line(*WORDS) == quoted
