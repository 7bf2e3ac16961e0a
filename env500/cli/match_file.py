"""The file that `env500 play` keeps a match in. It never replaces somebody else's."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path

from env500.cli.options import check_writable
from env500.game import records
from env500.game.game import Game


def claim_file(path: Path | None) -> Path:
    """Create an empty file: the one named, or the first free of match-1.txt, match-2.txt..."""
    if path is not None:
        check_writable(path)
    for candidate in [path] if path else (Path(f"match-{n}.txt") for n in itertools.count(1)):
        with contextlib.suppress(FileExistsError):
            candidate.touch(exist_ok=False)
            return candidate
    raise FileExistsError(f"{path} exists: go on with it by --resume, or name another file")


class MatchFile:
    def __init__(self, path: Path, holding: Game | None) -> None:
        self.path = path
        self._saved = None if holding is None else records.dumps(holding)
        self._on_disk = path.read_bytes()

    def save(self, game: Game, names: Sequence[str]) -> None:
        """Write the game if it has changed. If the file has too, move to a new one."""
        if (text := records.dumps(game)) == self._saved:
            return
        if self.path.exists() and self.path.read_bytes() != self._on_disk:
            self.path = claim_file(None)
        records.save(game, self.path, names)
        self._saved, self._on_disk = text, self.path.read_bytes()
