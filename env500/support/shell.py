"""Commands as text: reading one that the user typed, and writing one for them to type."""

import contextlib
import os
import re
import shlex

import psutil

_WINDOWS_WORD = re.compile(r"""'([^']*)'(?!\S)|((?:"[^"]*"|[^\s"])+)|(")""")
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+", re.ASCII)


def split_command(command: str) -> list[str]:
    """A command's words, without their quotes."""
    if os.name == "posix":
        return shlex.split(command)
    # On Windows `\` is no escape. `shlex` then either keeps the quotes or trips on O'Brien.
    words = _WINDOWS_WORD.findall(command)
    if any(unclosed for _, _, unclosed in words):
        raise ValueError("No closing quotation")
    return [single or double.replace('"', "") for single, double, _ in words]


def command_line(*words: object) -> str:
    """A command to print, quoted for the shell that the user is in."""
    if os.name == "posix":
        return shlex.join(map(str, words))
    quoting = {
        "bash.exe": shlex.quote,
        "cmd.exe": _for_cmd,
        "powershell.exe": _for_powershell,
        "pwsh.exe": _for_powershell,
    }
    quote = next((quoting[name] for name in _parents() if name in quoting), _for_cmd)
    return " ".join(quote(str(word)) for word in words)


def _parents() -> list[str]:
    """The programs that started this one, the nearest first."""
    names = []
    with contextlib.suppress(psutil.Error):
        for parent in psutil.Process().parents():
            names.append(parent.name().lower())
    return names


def _for_cmd(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # Backslashes are escapes only before a quote, and `%` can be escaped only outside quotes.
    word = re.sub(r'(\\+)(?=["%]|\Z)', r"\1\1", word)
    return '"' + word.replace('"', '""').replace("%", '"^%"') + '"'


def _for_powershell(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"  # curly quotes count too
