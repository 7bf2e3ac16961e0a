"""What the readers of typed hands, moves and scenarios share."""

import itertools
import re
import unicodedata

from env500.game.checks import each

_LONGEST_TEXT, _MOST_ITEMS = 2000, 300
_INVISIBLE = re.compile(r"[\u0300-\u036f\ufe0e\ufe0f\ufeff\u200b]")
_DASH = re.compile(r"[\u2010-\u2015\u2212]")


def plain(what: str, text: str) -> str:
    """Without accents or invisible marks, and with one kind of dash."""
    if len(text) > _LONGEST_TEXT:
        raise ValueError(f"{what} may be up to {_LONGEST_TEXT:,} characters, not {len(text):,}")
    return _DASH.sub("-", _INVISIBLE.sub("", unicodedata.normalize("NFKD", text)))


def items(what: str, given: object) -> list[object]:
    few = list(itertools.islice(each(given, f"{what} must be text or a list"), _MOST_ITEMS + 1))
    if len(few) > _MOST_ITEMS:
        raise ValueError(f"{what} may have up to {_MOST_ITEMS} items")
    return few
