"""TensorBoard's event files.

Its own writer works in a thread, where a full disk ends in a traceback and half a file.
"""

import io
import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event  # type: ignore[import-untyped]
from tensorboard.summary.writer.record_writer import RecordWriter  # type: ignore[import-untyped]

from env500.support.files import write_file


def event_of(step: int, figures: dict[str, float]) -> Event:
    event = Event(wall_time=time.time(), step=step)
    for name, value in figures.items():
        event.summary.value.add(tag=name, simple_value=value)
    return event


def save_events(folder: Path, number: int, events: Iterable[Event]) -> None:
    """Files are numbered, so one that is made again on resuming replaces the first."""
    content = io.BytesIO()
    for record in (Event(wall_time=time.time(), file_version="brain.Event:2"), *events):
        RecordWriter(content).write(record.SerializeToString())
    write_file(folder / f"events.out.tfevents.{number:06}", content.getvalue())
