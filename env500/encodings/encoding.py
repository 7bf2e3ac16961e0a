"""An encoding: a table of features and a layout of actions, from which all the rest follows."""

import functools
import itertools
import re
from collections.abc import Iterable
from typing import Any, Self, cast

import numpy as np
from gymnasium import spaces

from env500.encodings.common import HIDDEN_CARDS
from env500.encodings.feature import Feature, slices_of
from env500.encodings.kernels import Kernels
from env500.encodings.slots import PLAIN_SLOTS, ROLE_SLOTS
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.engine.state import STATE
from env500.game.encoders import BY_NAME, Encoded, Encoder, encoder
from env500.game.rules import Rules, rules_in
from env500.legacy.layouts import current
from env500.support.checks import each, flag, one_of, shown

_LAYOUTS = {"cards": PLAIN_SLOTS, "roles": ROLE_SLOTS}
_IN_WORDS = {2: "two", 3: "three"}
_MADE = itertools.count()
_DTYPES = ("int8", "uint8", "int16", "int32", "int64", "float32")


class Encoding(Encoder):
    """A way to turn views into numbers. Making one registers its name in this process.

    Args:
        name: how environments, recipes and exported networks refer to it.
        features: the parts of an observation, in order.
        actions: `"cards"` for the 75 of `env500.ACTIONS`, or `"roles"` for that encoding's slots.
        dtype: of an observation: `"int8"`, `"uint8"`, `"int16"`, `"int32"`, `"int64"` or
            `"float32"`.
    """

    built_in = False
    is_only_for_four = is_only_for_ten_cards = False

    def __init__(
        self, name: str, features: Iterable[Feature], actions: str = "cards", dtype: str = "int8"
    ) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII)):
            raise ValueError(f"an encoding's name is letters, digits, . - and _, not {shown(name)}")
        if getattr(BY_NAME.get(name), "built_in", False):
            raise ValueError(f"{name} is a built-in encoding: choose another name")
        slots = _LAYOUTS[one_of("layout of actions", actions, _LAYOUTS)]
        self._arguments = name, _checked(features), actions, one_of("dtype", dtype, _DTYPES)
        _check_bounds(self._arguments[1], np.dtype(dtype))
        kernels = Kernels(f"own_{next(_MADE)}", self._arguments[1], slots, dtype=dtype)
        self._register(name, kernels, HIDDEN_CARDS)

    def _register(self, name: str, kernels: Kernels, hidden: Kernels) -> None:
        self.kernels = kernels
        """What encodes the engine's states. Like any kernel, they trust their arguments."""
        self.hidden_kernels = hidden
        self.name = name
        self.features = kernels.features
        self.dtype = kernels.dtype
        self.size = kernels.size
        """How many numbers an observation has."""
        self.slices = slices_of(self.features)
        """Where each feature lies in an observation."""
        self.slots = kernels.slots.names
        """The name of each action, as a learner numbers them."""
        self.state_slices = slices_of(self.features + hidden.features)
        """Where each feature lies in a critic's state: the observation, then the hidden cards."""
        self.state_size = self.size + hidden.size
        BY_NAME[name] = self

    @property
    def observation_space(self) -> spaces.Box:
        return self._box(self.features)

    @property
    def state_space(self) -> spaces.Box:
        """The space of a critic's state, relative to the seat."""
        return self._box(self.features + self.hidden_kernels.features)

    @property
    def action_space(self) -> "spaces.Discrete[np.int64]":  # not generic in older Gymnasiums
        return spaces.Discrete(len(self.slots))

    def _box(self, features: tuple[Feature, ...]) -> spaces.Box:
        bounds = [(feature.low, feature.high) for feature in features]
        low, high = np.repeat(bounds, [feature.size for feature in features], axis=0).T
        return spaces.Box(low.astype(self.dtype), high.astype(self.dtype), dtype=self.dtype.type)

    def span(self, phase: str, hidden: bool = False) -> slice:
        """The shortest slice that holds every feature in use in a phase, for a network of its own.

        Args:
            phase: `"bidding"`, or `"play"`, which takes in the discards.
            hidden: give the slice of a critic's state that holds the hidden cards instead.
        """
        one_of("phase", phase, ("bidding", "play"))
        features = self.hidden_kernels.features if flag("hidden", hidden) else self.features
        slices = self.state_slices if hidden else self.slices
        used = [slices[feature.name] for feature in features if feature.phase in (None, phase)]
        return slice(used[0].start, used[-1].stop) if used else slice(0, 0)

    def decode(self, observation: Any) -> dict[str, Any]:
        """One observation in words, with an entry for each feature.

        Args:
            observation: a flat array, or a dict that holds one under `"observation"`.
        """
        if isinstance(observation, dict) and "observation" in observation:
            observation = observation["observation"]
        try:
            values = np.asarray(observation)
        except ValueError:
            raise ValueError(
                f"an observation is one flat array, not {shown(observation)}"
            ) from None
        if values.shape != (self.size,):
            raise ValueError(
                f"an observation of {self.name} has shape ({self.size},), not {values.shape}: "
                "an environment's own encoding.decode reads what it gives"
            )
        if values.dtype.kind not in "biuf" or not self._in_range(values):
            allowed = "0 and 1" if self.observation_space.high.max() == 1 else "its space's numbers"
            raise ValueError(f"an observation holds only {allowed}, not {shown(values)}")
        return {f.name: f._decode(values[self.slices[f.name]]) for f in self.features}

    def _in_range(self, values: Array) -> bool:
        space = self.observation_space
        whole = self.dtype.kind == "f" or (values == np.round(values)).all()
        return bool(whole and (space.low <= values).all() and (values <= space.high).all())

    def table(self) -> str:
        """The features as a Markdown table."""
        lines = ["| Slice | Positions | Shape | Meaning |", "|---|---|---|---|"]
        for feature in self.features:
            span = self.slices[feature.name]
            shape = f"{len(feature.rows)} x {feature.width}" if feature.rows else feature.width
            cells = f"`{feature.name}`", f"{span.start}:{span.stop}", shape, feature.meaning
            lines.append(f"| {' | '.join(map(str, cells))} |")
        return "\n".join(lines)

    def _encode(self, views: Array) -> Encoded:
        check_states(self, views)
        actions = functools.partial(self._list_actions, views)
        return Encoded(*self.kernels.observe(views, views["viewer"]), actions)

    def _list_actions(self, views: Array) -> Array:
        """A pickled `Encoded` holds this by its name, which kernels could not be."""
        return self.kernels.list_actions(views if views.dtype == STATE else current(views, STATE))

    def __reduce__(self) -> Any:
        return (get, (self.name,)) if self.built_in else (type(self), self._arguments)

    def __deepcopy__(self, _: object) -> Self:
        return self  # it never changes, and a copy would compile again

    def __repr__(self) -> str:
        return f"<encoding {self.name}: {self.size} numbers, {len(self.slots)} slots>"


class BuiltIn(Encoding):
    """One of ours, whose kernels are cached."""

    built_in = True

    def __init__(
        self,
        name: str,
        kernels: Kernels,
        hidden: Kernels = HIDDEN_CARDS,
        only_four: bool = False,
        only_ten_cards: bool = False,
    ) -> None:
        self.is_only_for_four, self.is_only_for_ten_cards = only_four, only_ten_cards
        self._register(name, kernels, hidden)


EncodingLike = Encoding | str


def get(encoding: EncodingLike) -> Encoding:
    """An encoding by its name.

    Args:
        encoding: `"cards"`, `"roles"`, `"tokens"`, `"neural-1"`, or one made in this process.
    """
    return cast(Encoding, encoder(encoding))


def check_rules(encoding: Encoding, rules: Rules, agent: str = "") -> None:
    """`agent` names one that reads this encoding."""
    if encoding.is_only_for_four and rules.players != SEATS:
        fault = f"is for four players, not {_IN_WORDS[rules.players]}"
    elif encoding.is_only_for_ten_cards and rules.is_small:
        fault = f"is for hands of ten cards, not of {rules.hand_size}"
    else:
        return
    named = f'the encoding "{encoding.name}"'
    if agent:
        raise ValueError(f"{agent} cannot play these rules: it reads {named}, which {fault}")
    raise ValueError(f'{named} {fault}: use "roles"')


def check_states(encoding: Encoding, states: Array, agent: str = "") -> None:
    """The same, for the rules of some states or views."""
    if encoding.is_only_for_four or encoding.is_only_for_ten_cards:
        for rules in rules_in(states):
            check_rules(encoding, rules, agent)


def for_rules(encoding: EncodingLike, rules: Rules) -> Encoding:
    """An encoding that is known to suit these rules."""
    check_rules(get(encoding), rules)
    return get(encoding)


def hidden_cards(encoding: Encoding, states: Array, seats: Array) -> Array:
    """For a critic: the cards that each seat cannot see."""
    check_states(encoding, states)
    hidden = np.empty((len(states), encoding.hidden_kernels.size), np.int8)
    encoding.hidden_kernels.write_rows(states, seats.astype(np.int64), hidden)
    return hidden.astype(encoding.dtype, copy=False)


def relative_states(encoding: Encoding, states: Array, seats: Array) -> Array:
    """Each seat's observation, then the cards that it cannot see."""
    observations, _ = encoding.kernels.observe(states, seats)
    return np.hstack([observations, hidden_cards(encoding, states, seats)])


def names() -> tuple[str, ...]:
    """Those of the built-in encodings, and then of any made in this process."""
    return tuple(BY_NAME)


def _checked(features: Iterable[Feature]) -> tuple[Feature, ...]:
    by_name: dict[str, Feature] = {}
    for feature in each(features, "features must be a list of Feature"):
        if not isinstance(feature, Feature):
            raise TypeError(f"features must be a list of Feature, not of {shown(feature)}")
        if feature.name in by_name:
            raise ValueError(f"two features are named {feature.name}")
        by_name[feature.name] = feature
    if not by_name:
        raise ValueError("an encoding needs at least one feature")
    return tuple(by_name.values())


def _check_bounds(features: tuple[Feature, ...], dtype: np.dtype[Any]) -> None:
    if dtype.kind == "f":
        return
    limits = np.iinfo(dtype)
    for feature in features:
        if feature.low < limits.min or feature.high > limits.max:
            raise ValueError(
                f"the feature {feature.name} runs from {feature.low} to {feature.high}, "
                f"which does not fit {dtype}: choose a wider dtype"
            )
