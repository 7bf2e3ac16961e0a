"""Moves, rules and agents in a player's words."""

import functools
import re
from collections.abc import Sequence

from env500.engine.actions import CALLS
from env500.game.notation import ACTIONS, STRAIN_NAMES, SUIT_WORDS
from env500.game.rules import PRESETS, Rules
from env500.render.text import spelt

HOUSE_RULES = {
    "inkles": ("Inkles", "A six only signals to partner, and is never played."),
    "winner_may_raise": ("Raising", "The winner of the auction may bid once more."),
    "strict_joker": ("Strict joker", "Without trumps, it cannot be led as a suit already led."),
}
"""No preset has these, so the page offers them with each."""
AGENTS = {
    "natural": "Strong, and its bids mean what a club player's would. The best partner.",
    "neural": "Very strong. It is fond of misère, and its bids can puzzle a partner.",
    "champion": "The strongest. It thinks for a moment over each close decision.",
    "rules": "A steady club player, who defends misère poorly.",
    "cautious": "Plays as rules does, but bids less.",
    "aggressive": "Plays as rules does, but bids more.",
    "signals": "Shows its aces and the joker with its six-bids.",
    "point_count": "Bids by counting its high cards.",
    "losing_tricks": "Bids by counting its losers.",
    "always_pass": "Never bids, so you can practise your contracts.",
    "simulate": "Tries each bid on imagined deals first.",
    "search": "Imagines deals for every card too. Its play is strong, and slow.",
    "neural-2": "The second generation of neural, which never changes.",
    "neural-1": "The first generation. It knows only the Australian rules.",
    "random": "Makes any legal move.",
}
"""Those that the page offers besides the ones that the command names."""
_PRESETS = {
    "australian": "The usual game for two partnerships, with misère and open misère.",
    "basic": "A first game: no misère, no bonus for ten tricks, and no losing at -500.",
    "club": "You must make a contract to win. Misère ranks below the eights.",
    "american": "Three players, each for themselves, with one call each.",
}
_OPTIONS = {  # when it is off or 0, and otherwise
    "misere": ("no misère", "misère"),
    "misere_below_eights": ("misère above 8♠", "misère below the eights"),
    "open_misere_any_time": ("open misère only after a seven", "open misère at any time"),
    "expose_after_first_trick": (
        "open misère shown after a card",
        "open misère shown after a trick",
    ),
    "slam": ("no bonus for ten tricks", "at least 250 for ten tricks"),
    "back_door": ("no losing at -500", "losing at -500"),
    "must_bid_to_win": ("winning by any points", "winning only by a contract"),
    "discard_tricks": ("no free tricks", "{} of the bidder's tricks free"),
    "players": ("", "{} players"),
    "chart": ("", "the {} values for bids"),
    "one_round": ("any number of calls", "one call each"),
    "misere_any_time": ("misère only after a seven", "misère at any time"),
    "open_misere": ("no open misère", "open misère"),
    "open_misere_value": ("", "open misère worth {}"),
    "defenders_cap": ("no limit to points for tricks", "no points for tricks above {}"),
    "inkles": ("", "inkles"),
    "winner_may_raise": ("", "raising by the auction's winner"),
    "strict_joker": ("", "the strict joker"),
}
_SUITS = dict(zip(STRAIN_NAMES, (*SUIT_WORDS, "no trumps"), strict=True))
_RANKS = {"T": "10", "J": "jack", "Q": "queen", "K": "king", "A": "ace"}
_ACTION = re.compile(rf"\b({'|'.join(sorted(ACTIONS, key=len, reverse=True))})\b")


def in_words(text: str) -> str:
    """With its moves written as players write them."""
    return _ACTION.sub(lambda found: spelt(found[0]), text)


@functools.cache
def spoken(action: str) -> str:
    """For a screen reader, which would stumble over the symbols."""
    if action.startswith("JOKER"):
        return "joker" + (f" as {_SUITS[action[-1]]}" if ":" in action else "")
    if ACTIONS.index(action) >= CALLS:
        return f"{_RANKS.get(action[1], action[1])} of {_SUITS[action[0]]}"
    bid = re.fullmatch(r"(\d+)(\w+)", action)
    return f"{bid[1]} {_SUITS[bid[2]]}" if bid else spelt(action)


def does(who: str, verb: str) -> str:
    """As in "You lead" and "Left leads"."""
    ending = "" if who in ("You", "We", "They") else "es" if verb.endswith("s") else "s"
    return f"{who} {verb}{ending}"


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"


def listed(things: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(things[:-1]), things[-1]]))


def about_rules(rules: Rules) -> dict[str, str]:
    """Their name and a description, by the nearest preset."""

    def changes(preset: str) -> list[str]:
        usual = PRESETS[preset].as_dict()
        own = {name: value for name, value in rules.as_dict().items() if value != usual[name]}
        return [_OPTIONS[name][bool(value)].format(value) for name, value in own.items()]

    preset = min(_PRESETS, key=lambda name: len(changes(name)))
    if not (changed := changes(preset)):
        return {"name": preset.title(), "about": _PRESETS[preset]}
    about = f"The {preset.title()} rules, but with {listed(changed)}."
    return {"name": f"{preset.title()}, changed", "about": about}
