"""Writing rows to CSV or Parquet as they come, so that stopping has little left to do."""

import contextlib
import csv
import io
import itertools
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Self

from env500.arena.rows import COLUMNS, TEXT_COLUMNS, Columns, Hands, columns, frame
from env500.support.checks import require_extra
from env500.support.stopping import uninterrupted

Span = tuple[int, int]
"""A stretch of a file: bytes of CSV, or rows of Parquet."""

_BATCH = 16_384  # rows; a fraction of a second's work
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_CSV_HEADING = f"{','.join(COLUMNS)}\r\n".encode("utf-8-sig")  # Excel needs the BOM


def check_destination(path: Path) -> None:
    """Refuse a file that could not be written, which is best found out before a long run."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise ValueError(f"{path} must end in .csv or .parquet")
    if _is_parquet(path):
        require_extra("Parquet", "analysis", "pandas", "pyarrow")


def is_hands_file(path: Path) -> bool:
    """Whether it has just our columns. With one more or fewer, it holds somebody's work."""
    with path.open("rb") as file:
        if not _is_parquet(path):
            return file.read(len(_CSV_HEADING)) == _CSV_HEADING
        import pyarrow.parquet

        return tuple(pyarrow.parquet.read_schema(file).names) == COLUMNS


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


class _Csv:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.write(_CSV_HEADING)

    def write(self, table: Columns, sizes: Sequence[int]) -> Iterator[Span]:
        """Add rows, and say where each run of `sizes` went."""
        lines = map(",".join, zip(*map(_cells, table.items()), strict=True))
        for size in sizes:
            start = self._file.tell()
            text = "\r\n".join([*itertools.islice(lines, size), ""])
            yield start, start + self._file.write(text.encode("utf-8", "replace"))

    def copy(self, source: BinaryIO, spans: Sequence[Span]) -> Iterator[float]:
        """Add stretches of another such file, yielding the share done."""
        for done, (start, stop) in enumerate(spans, 1):
            source.seek(start)
            self._file.write(source.read(stop - start))
            yield done / len(spans)

    def close(self) -> None:
        pass


def _cells(column: tuple[str, list[Any]]) -> Iterator[str]:
    """A column as CSV. `csv.writer` would look at every letter of every card for one to quote."""
    name, values = column
    if name in TEXT_COLUMNS:
        return iter(values)
    return map({value: _cell(value) for value in set(values)}.__getitem__, values)


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    if value.lstrip(" ").startswith(_FORMULA_STARTS):  # a spreadsheet would run it
        value = f"'{value}"
    line = io.StringIO()
    csv.writer(line).writerow([value, ""])
    return line.getvalue().removesuffix(",\r\n")


class _Parquet:
    def __init__(self, file: BinaryIO) -> None:
        import pyarrow.parquet

        # A row without gaps settles the types, which a batch of throw-ins would not.
        words = dict.fromkeys(("a", "b", "contract", "bid_by", *TEXT_COLUMNS), "")
        sample = frame({name: [words.get(name, 0)] for name in COLUMNS})
        schema = pyarrow.Schema.from_pandas(sample, preserve_index=False)
        repeating = [name for name in COLUMNS if name not in TEXT_COLUMNS]
        self._writer = pyarrow.parquet.ParquetWriter(
            file, schema, use_dictionary=repeating, write_statistics=repeating
        )
        self._rows = 0

    def write(self, table: Columns, sizes: Sequence[int]) -> Iterator[Span]:
        import pyarrow

        self._writer.write_table(pyarrow.table(table, self._writer.schema))
        for size in sizes:
            self._rows += size
            yield self._rows - size, self._rows

    def copy(self, source: BinaryIO, spans: Sequence[Span]) -> Iterator[float]:
        import pyarrow.parquet

        file, groups = pyarrow.parquet.ParquetFile(source), []
        for group in range(file.num_row_groups):
            groups.append(file.read_row_group(group, use_threads=False))
            yield len(groups) / file.num_row_groups / 2
        table = pyarrow.concat_tables(groups)
        table = pyarrow.concat_tables(table[start:stop] for start, stop in spans)
        for start in range(0, len(table), _BATCH):
            self._writer.write_table(table[start : start + _BATCH])
            yield (1 + start / len(table)) / 2

    def close(self) -> None:
        self._writer.close()


class _Draft:
    """A hidden file that can take the place of `path` in one step."""

    def __init__(self, path: Path) -> None:
        self._target = Path(os.path.realpath(path))
        self._partial = self._target.with_name(f".hands.{uuid.uuid4().hex[:8]}.partial")
        self.file = self._partial.open("w+b")
        try:
            self.format = _Parquet(self.file) if _is_parquet(path) else _Csv(self.file)
        except BaseException:
            self.file.close()
            self._partial.unlink()
            raise

    def sync(self) -> None:
        self.file.flush()
        os.fsync(self.file.fileno())

    def keep(self) -> None:
        self.format.close()
        self.sync()
        self.file.close()
        if self._target.exists():
            shutil.copymode(self._target, self._partial)
        self._partial.replace(self._target)

    def discard(self) -> None:
        for end in (self.format.close, self.file.close):
            with contextlib.suppress(OSError):  # the disk may be full
                end()
        self._partial.unlink(missing_ok=True)


class HandsFile:
    """Rows on their way to `path`, which is not touched before `finish`."""

    def __init__(self, path: Path) -> None:
        check_destination(path)
        self.path = path
        self.saved = 0
        """How many rows `path` has been given."""
        self._waiting: list[tuple[int, Hands]] = []
        self._pairs: dict[tuple[str, str], int] = {}
        self._spans: list[tuple[int, Span]] = []
        self._added = self._written = 0
        self._error: OSError | None = None
        self._drafts = contextlib.ExitStack()

    def __enter__(self) -> Self:
        with self._naming_the_path():
            self._draft = self._new_draft()
        return self

    def __exit__(self, *_: object) -> None:
        self._drafts.close()

    def add(self, hands: Hands) -> None:
        """Trouble with the disk is left for `finish` to raise, so that a run keeps its result."""
        if self._error is not None:
            return
        pair = self._pairs.setdefault((hands.a, hands.b), len(self._pairs))
        self._waiting.append((pair, hands))
        self._added += len(hands.played.side)
        if self._added - self._written >= _BATCH:
            try:
                self._write_waiting()
            except OSError as error:
                self._error = error
                self._drafts.close()

    def finish(self, by_pair: bool = True, progress: Callable[[float], None] | None = None) -> None:
        """Put the rows at `path`, if there are any.

        A round robin's pairs play side by side, so sorting `by_pair` takes a second pass. If
        Ctrl-C stops that, the rows are saved as they are.
        """
        with self._naming_the_path():
            if self._error is not None:
                raise self._error
            if not self._added:
                return
            try:
                with uninterrupted():
                    self._write_waiting()
                    self._draft.format.close()
                if by_pair and self._spans != sorted(self._spans):
                    self._draft = self._sorted(progress)
            except KeyboardInterrupt:
                self._keep()
                raise
            self._keep()

    def _new_draft(self) -> _Draft:
        draft = _Draft(self.path)
        self._drafts.callback(draft.discard)
        return draft

    def _write_waiting(self) -> None:
        if not self._waiting:
            return
        pairs, parts = zip(*sorted(self._waiting, key=lambda entry: entry[0]), strict=True)
        sizes = [len(part.played.side) for part in parts]
        self._spans += zip(pairs, self._draft.format.write(columns(parts), sizes), strict=True)
        self._draft.sync()
        self._waiting, self._written = [], self._added

    def _sorted(self, progress: Callable[[float], None] | None) -> _Draft:
        draft = self._new_draft()
        spans = [span for _, span in sorted(self._spans)]
        for done in draft.format.copy(self._draft.file, spans):
            if progress is not None:
                progress(done)
        draft.sync()
        return draft

    def _keep(self) -> None:
        with uninterrupted():
            self._draft.keep()
            self.saved = self._written

    @contextlib.contextmanager
    def _naming_the_path(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise type(error)(f"cannot write {self.path}: {error.strerror or error}") from None
