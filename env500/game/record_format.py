"""What the reader and the writer of records agree on."""

import re

from env500.support.checks import shown

VERSION = 2  # it has more options. A record that uses none of them is written as version 1.
HEADING = "env500 record"

# Limits on one record. A file may hold any number of records.
MOST_HANDS = 10_000
MOST_LINES = 500_000
MOST_CHARACTERS = 16 * 2**20
LONGEST_LINE = 2_000
LONGEST_NAME = 200

# These could end a line, drive a terminal or reverse the text around them.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class RecordError(ValueError):
    """Text that is no record of a legal game. The message gives the line and the cause."""


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a player's name is text, not {shown(name)}")
    if len(name) > LONGEST_NAME:
        raise ValueError(f"a name has at most {LONGEST_NAME} characters, not {len(name):,}")
    if _CONTROLS.search(name):
        raise ValueError(f"the name {shown(name)} has a control character")
    return name
