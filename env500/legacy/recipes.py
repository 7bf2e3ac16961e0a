"""Recipes and checkpoints as earlier releases spelt them."""

import hashlib
from typing import Any

import numpy as np

from env500.engine.native import Array
from env500.support.checks import one_of

_NEW_KEYS = {
    "bid_layers": "bidding_layers",
    "card_layers": "play_layers",
    "play": "outcome_tables",
    "entropy": "ent_coef",
    "card_entropy": "play_ent_coef",
    "card_learning_rate": "play_learning_rate",
    "clip": "clip_range",
    "trace": "gae_lambda",
}
_NEW_LEARN = {"both": "all", "bid": "bidding", "cards": "play"}
_DIGEST_ORDER = """
    version seed rules start_from bid_layers card_layers critic_layers pool snapshot_every measures
    measure_deals encoding network optimiser method learn iterations seconds hands minibatches
    epochs learning_rate opponents partners bidder solver_tricks play reward entropy card_entropy
    card_learning_rate clip trace hints must_bid trick_reward contracts scenario teacher records
    soft rule_sets candidates temperature play_share match_share margin_at_zero rare_hands
    rare_share anchor anchor_weight ending_tricks
"""


def respelt(table: dict[str, Any]) -> dict[str, Any]:
    """A recipe's keys, or a stage's, as they are spelt today."""
    for old, new in _NEW_KEYS.items():
        if old in table and new in table:
            raise ValueError(f"{old} and {new} are two names for one setting: give only one")
    spelt = {_NEW_KEYS.get(key, key): value for key, value in table.items()}
    if "play" in table:
        play = one_of("play", str(table["play"]).lower(), ("cards", "table"))
        spelt["outcome_tables"] = play == "table"
    if isinstance(learn := table.get("learn"), str):
        spelt["learn"] = _NEW_LEARN.get(learn.lower(), learn)
    return spelt


def version_1_start(start_from: str) -> tuple[str, str]:
    """The weights that it meant, and the encoding of our networks where it named neither."""
    return "neural-1" if start_from == "neural" else start_from, "neural-1"


def old_digest(version: int, settings: list[dict[str, Any]]) -> str:
    """What releases up to 0.2.0 kept in a checkpoint, of the chosen keys of a recipe and stages."""
    old_keys = {new: old for old, new in _NEW_KEYS.items()}
    tables = [{old_keys.get(key, key): value for key, value in table.items()} for table in settings]
    tables[0].pop("version", None)
    if version > 1:
        tables[0]["version"] = version
    for table in tables:
        if "play" in table:
            table["play"] = "table"
        if "learn" in table:
            table["learn"] = "bid" if table["learn"] == "bidding" else "cards"
    used = [[(key, t[key]) for key in _DIGEST_ORDER.split() if key in t] for t in tables]
    return hashlib.sha256(repr(used).encode()).hexdigest()


def optimiser_arrays(arrays: dict[str, Array]) -> dict[str, Array]:
    """Version 1 checkpoints counted the steps of all of Muon's parameters in one array."""
    steps = enumerate(arrays.get("steps", ()))
    counts = {f"number_step_{index}": np.array(count) for index, count in steps}
    return counts | {name: array for name, array in arrays.items() if name != "steps"}
