"""The file that a match is kept in. It never replaces somebody else's."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path

from env500.game import records
from env500.game.game import Game
from env500.game.record_editing import TypedRecord
from env500.support.files import write_file
from env500.table.duplicate import path_beside


def claim_file(path: Path | None, force: bool = False) -> Path:
    """Create an empty file: the one named, or the first free of match-1.txt, match-2.txt...

    A name is not free while an earlier match's duplicate scores are beside it.
    """
    if path and force:
        path.touch()
        path_beside(path).unlink(missing_ok=True)
        return path
    for candidate in [path] if path else (Path(f"match-{n}.txt") for n in itertools.count(1)):
        if not path_beside(candidate).exists():
            with contextlib.suppress(FileExistsError):
                candidate.touch(exist_ok=False)
                return candidate
    taken = candidate if candidate.exists() else path_beside(candidate)
    raise FileExistsError(f"{taken} exists: name another file, or pass --force to replace it")


class MatchFile:
    """`typed` is the record that the match goes on from, if any. Its text is kept as it is."""

    def __init__(self, path: Path, typed: TypedRecord | None, in_place: bool) -> None:
        self.path, self._typed, self._in_place = path, typed, in_place
        self._on_disk = typed.content if typed and in_place else path.read_bytes()

    @property
    def is_resumed(self) -> bool:
        return self._typed is not None

    def save(self, game: Game, names: Sequence[str], played: bool) -> None:
        """Write the game if it has changed. If the file has too, move to a new one.

        Until the person has `played`, the agents' moves alone do not change a resumed file.
        """
        if self._typed is None:
            content = records.dumps(game, names).encode()
        elif played or not self._in_place:
            content = self._typed.extended(game, names)
        else:
            content = self._typed.content
        if content == self._on_disk:
            return
        if self.path.exists() and self.path.read_bytes() != self._on_disk:
            self.path, self._on_disk = claim_file(None), b""
        write_file(self.path, content)
        self._on_disk = content
