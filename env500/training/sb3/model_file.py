"""SB3's zip, with one more member that says what the model reads. SB3 passes over it."""

import io
import json
import zipfile
from pathlib import Path

from sb3_contrib import MaskablePPO

from env500 import encodings
from env500.support.checks import shown
from env500.support.files import write_file

_MEMBER = "env500.json"
_FORMAT, _VERSION = "env500 sb3 model", 1


def save_zip(model: MaskablePPO, encoding: str, path: Path) -> None:
    content = io.BytesIO()
    model.save(content)
    stamp = {"format": _FORMAT, "version": _VERSION, "encoding": encoding}
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(_MEMBER, json.dumps(stamp))
    write_file(path, content.getvalue())


def is_stamped(path: Path) -> bool:
    """Whether `save_zip` wrote the file. SB3's own `save` leaves the stamp out."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _MEMBER in archive.namelist()
    except zipfile.BadZipFile:
        return False


def encoding_in_stamp(path: Path) -> str | None:
    """A zip with no stamp counts as version 1, and its spaces say what it reads."""
    if not zipfile.is_zipfile(path):
        raise ValueError(f"{path} is not a whole zip file, so it is no SB3 model")
    if not is_stamped(path):
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            stamp = json.loads(archive.read(_MEMBER))
        version = stamp["version"]
        encoding = stamp["encoding"] if version == _VERSION else None
    except Exception as error:  # zipfile raises many kinds on a damaged member
        raise ValueError(f"{path} is damaged: its {_MEMBER} gives {error!r}") from None
    if version != _VERSION:
        raise ValueError(
            f"{path} is version {shown(version)} of its format, and this release reads up to "
            f"{_VERSION}: upgrade env500"
        )
    if encoding not in encodings.names():
        raise ValueError(
            f"{path} reads the encoding {shown(encoding)}, and this release has only "
            f"{', '.join(encodings.names())}: upgrade env500"
        )
    return str(encoding)
