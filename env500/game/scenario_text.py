"""Scenarios as people type them: `scores=450,300; holds 0=JOKER HJ; lengths 0=H5+; calls=6S`."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from env500.engine.cards import HAND_SIZE
from env500.engine.conditions import KITTY
from env500.engine.seats import SEATS
from env500.game.checks import NotationError, integer, one_of, shown
from env500.game.notation import ACTIONS, STRAIN_NAMES, read_action
from env500.game.typed import plain

Lengths = str | Mapping[str, int | Sequence[int]]

_KEYS = ("scores", "dealer", "holds", "lengths", "calls")
_PART = re.compile(r"([a-z]+)[\s_.]*(?:seat\s*)?(\d{1,3}|kitty)?\s*[=:]\s*(.*)", re.IGNORECASE)
_NEXT_PART = re.compile(rf"[;\r\n]|[,|\s](?=(?:{'|'.join(_KEYS)})(?![a-z]))", re.IGNORECASE)
_SUIT, _RANGE = r"[a-z♠-♧❤]+", r"(\d{1,3})(?:\s*-\s*(\d{1,3})|\s*(\+))?"
_SUIT_FIRST = re.compile(rf"(?P<suit>{_SUIT})[\s:=]*(?P<range>{_RANGE})", re.IGNORECASE)
_SUIT_LAST = re.compile(rf"(?P<range>{_RANGE})\s*(?P<suit>{_SUIT})", re.IGNORECASE)
_SCORE = re.compile(r"(?<!\d)[-+]?\d{1,9}(?!\d)|\d{1,9}")


def read_scores(text: str) -> tuple[int, ...]:
    """From `450,300`, `450-300` or `450 to -120`."""
    signed = re.sub(r"(^|[,:/(]|to)\s*-\s+", r"\1 -", plain("scores", text))
    if re.sub(r"[\s,:/()\[\]-]|to", "", _SCORE.sub("", signed)) or not _SCORE.search(signed):
        raise ValueError(f"scores are whole numbers, as in 450,300, not {shown(text)}")
    if re.search(r"\d\s+-\s+\d.*\d\s+\d|\d\s+\d+\s+-\s+\d", signed):
        raise ValueError(f"a dash in the scores {shown(text)} may be a minus: put commas between")
    return tuple(map(int, _SCORE.findall(signed)))


_READERS: dict[str, Callable[[str], object]] = {"scores": read_scores, "dealer": int}


def read_scenario(text: str) -> dict[str, Any]:
    """The arguments of a `Scenario`."""
    given: dict[str, Any] = {}
    for part in filter(
        None, (p.strip(" \t,|") for p in _NEXT_PART.split(plain("a scenario", text)))
    ):
        if not (found := _PART.fullmatch(part)):
            raise ValueError(
                f"{shown(part)} is not a part of a scenario, such as scores=450,300; dealer=3; "
                "holds 0=JOKER HJ; lengths 0=H5+; calls=6S"
            )
        key, place, value = (
            one_of("part of a scenario", found[1].lower(), _KEYS),
            found[2],
            found[3],
        )
        if (key in ("holds", "lengths")) != bool(place):
            wanted = "takes no seat" if place else f"needs a seat, as in {key} 0=..."
            raise ValueError(f"{key} {wanted}: {shown(part)}")
        table, name = (given.setdefault(key, {}), place.lower()) if place else (given, key)
        if name in table:
            raise ValueError(f"{key} {place or ''}".strip() + " is given twice")
        if key == "dealer" and not re.fullmatch(r"\d{1,3}", value):
            raise ValueError(f"dealer is a seat's number, not {shown(value)}")
        table[name] = _READERS.get(key, str)(value)
    return given


def by_place(what: str, given: object, kitty: bool = False) -> dict[int, Any]:
    """In order. A seat may be text, as it must be in TOML and JSON."""
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{what} must be a dict by seat, not {shown(given)}")
    found = {}
    for key, value in (given or {}).items():
        seat = int(key) if isinstance(key, str) and re.fullmatch(r"[0-9]{1,3}", key) else key
        is_kitty = kitty and isinstance(key, str) and key.lower() == "kitty"
        if isinstance(seat, str) and not is_kitty:
            raise ValueError(f"{what} goes by the seat's number, not {shown(key)}")
        place = KITTY if is_kitty else integer(f"a seat in {what}", seat, 0, SEATS - 1)
        if place in found:
            raise ValueError(f"{what} is given twice for {key}")
        found[place] = value
    return dict(sorted(found.items()))


def read_lengths(seat: int, lengths: object) -> dict[str, tuple[int, int]]:
    what = f"lengths for seat {seat}"
    if isinstance(lengths, str):
        pairs = _typed_lengths(what, lengths)
    elif isinstance(lengths, Mapping):
        pairs = []
        for name, bounds in lengths.items():
            is_text = isinstance(name, str) and isinstance(bounds, str)
            pairs += _typed_lengths(what, f"{name} {bounds}") if is_text else [(name, bounds)]
    else:
        raise TypeError(f'{what} must be text such as "H5+ S0-1", or a dict, not {shown(lengths)}')
    if not pairs:
        raise ValueError(f"{what} is empty")
    found = {}
    for name, bounds in pairs:
        suit = _suit(what, name)
        if suit in found:
            raise ValueError(f"{what} has {suit} twice")
        is_pair = isinstance(bounds, list | tuple) and len(bounds) == 2
        low, high = bounds if is_pair else (bounds, bounds)
        fewest = integer(f"{what}: the length of {suit}", low, 0, HAND_SIZE)
        found[suit] = fewest, integer(f"{what}: the most of {suit}", high, fewest, HAND_SIZE)
    return {suit: found[suit] for suit in STRAIN_NAMES if suit in found}


def _typed_lengths(what: str, text: str) -> list[tuple[str, Any]]:
    text = re.sub(r"(?i)\bvoid\b", "0", plain(what, text))
    form = _SUIT_LAST if text.lstrip()[:1].isdigit() else _SUIT_FIRST
    if stray := form.sub("", text).strip(", \t/"):
        raise ValueError(f"{what} should read like H5+ S0-1 C3, and {shown(stray)} does not")
    pairs = []
    for found in form.finditer(text):
        low, *high = map(int, re.findall(r"\d+", found["range"]))
        pairs.append((found["suit"], (low, HAND_SIZE if "+" in found[0] else [low, *high][-1])))
    return pairs


def _suit(what: str, name: object) -> str:
    try:
        suit = ACTIONS[read_action(f"6 {name}", bidding=True)][1:] if isinstance(name, str) else ""
    except NotationError:
        suit = ""
    if suit not in STRAIN_NAMES[:-1]:
        raise ValueError(f"{what}: {shown(name)} is not one of the suits S, C, D and H")
    return suit


def lengths_text(lengths: Mapping[str, tuple[int, int]]) -> str:
    return " ".join(
        f"{suit}{low}{'' if low == high else '+' if high == HAND_SIZE else f'-{high}'}"
        for suit, (low, high) in lengths.items()
    )
