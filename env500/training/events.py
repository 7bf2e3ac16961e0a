"""TensorBoard's event files.

Its own writer works in a thread, where a full disk ends in a traceback and half a file.
"""

import io
import time
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

from env500.game.files import write_atomically


def save_events(folder: Path, number: int, step: int, figures: dict[str, float]) -> None:
    """One file for each measurement, so one that is made again on resuming replaces the first."""
    event, content = Event(wall_time=time.time(), step=step), io.BytesIO()
    for name, value in figures.items():
        event.summary.value.add(tag=name, simple_value=value)
    for record in (Event(wall_time=event.wall_time, file_version="brain.Event:2"), event):
        RecordWriter(content).write(record.SerializeToString())
    write_atomically(folder / f"events.out.tfevents.{number:06}", content.getvalue())
