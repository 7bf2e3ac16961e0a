"""An encoding: a table of features and a layout of actions, from which all the rest follows."""

import functools
import itertools
import re
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Self, cast

import numpy as np
from gymnasium import spaces
from numba.core.errors import NumbaError

from env500.encodings.feature import Feature
from env500.encodings.hidden import HIDDEN_CARDS
from env500.encodings.kernels import NO_ACTION, Kernels
from env500.encodings.slots import PLAIN_SLOTS
from env500.encodings.suit_roles import ROLE_SLOTS
from env500.engine.native import Array
from env500.engine.seats import SEATS
from env500.engine.state import empty_states
from env500.engine.views import look_as_each
from env500.game.encoders import BY_NAME, Encoded, Encoder, encoder
from env500.game.view import Views, views_of
from env500.support.checks import each, flag, one_of, shown

_LAYOUTS = {"cards": PLAIN_SLOTS, "roles": ROLE_SLOTS}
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
    _only_four = False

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
        kernels = Kernels(f"own_{next(_MADE)}", self._arguments[1], slots)
        self._begin(name, kernels, HIDDEN_CARDS, dtype)

    @classmethod
    def _of(
        cls,
        name: str,
        kernels: Kernels,
        hidden: Kernels = HIDDEN_CARDS,
        dtype: str = "int8",
        only_four: bool = False,
    ) -> Self:
        encoding = cls.__new__(cls)
        encoding.built_in, encoding._only_four = True, only_four
        encoding._begin(name, kernels, hidden, dtype)
        return encoding

    def _begin(self, name: str, kernels: Kernels, hidden: Kernels, dtype: str) -> None:
        self._kernels, self._hidden = kernels, hidden
        self.name = name
        self.features = kernels.features
        self.dtype = np.dtype(dtype)
        self.size = sum(feature.size for feature in self.features)
        """How many numbers an observation has."""
        self.slices = _slices(self.features)
        """Where each feature lies in an observation."""
        self.slots = kernels.slots.names
        """The name of each action, as a learner numbers them."""
        self.state_slices = _slices(self.features + hidden.features)
        """Where each feature lies in a critic's state: the observation, then the hidden cards."""
        self.state_size = self.size + sum(feature.size for feature in hidden.features)
        self._computed = [feature for feature in self.features if feature.compute]
        self._all_in_kernels = self.dtype == np.int8 and not self._computed
        self._plain_slots = kernels.slots is PLAIN_SLOTS
        BY_NAME[name] = self

    @property
    def observation_space(self) -> spaces.Box:
        return self._box(self.features)

    @property
    def state_space(self) -> spaces.Box:
        """The space of a critic's state, relative to the seat."""
        return self._box(self.features + self._hidden.features)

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
        features = self._hidden.features if flag("hidden", hidden) else self.features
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
            raise ValueError(f"an observation has shape ({self.size},), not {values.shape}")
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

    def check_players(self, players: int, user: str = "") -> None:
        """`user` is an agent that reads this encoding."""
        if players == SEATS or not self._only_four:
            return
        version = " (version 0 of the environment)" * (self.name == "cards")
        named, fault = f'the encoding "{self.name}"{version}', "is for four players, not three"
        if user:
            raise ValueError(f"{user} cannot play these rules: it reads {named}, which {fault}")
        raise ValueError(f'{named} {fault}: use "roles", which is version 1')

    def _require_table(self, states: Array, user: str = "") -> None:
        if self._only_four:
            self.check_players(states["rules"]["players"].min(initial=SEATS), user)

    def _empty(self, rows: int) -> tuple[Array, Array]:
        return np.empty((rows, self.size), self.dtype), np.empty((rows, len(self.slots)), np.int8)

    def _observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        """Fresh observations and masks, one for each state, as its entry in `seats` sees it."""
        observations, masks = self._empty(len(states))
        self._observe_into(states, seats.astype(np.int64), observations, masks)
        return observations, masks

    def _observe_into(self, states: Array, seats: Array, out: Array, masks: Array) -> None:
        one_byte = self.dtype.itemsize == 1  # kernels write bytes
        written = out.view(np.int8) if one_byte else np.empty(out.shape, np.int8)
        try:
            self._kernels.observe_rows(states, seats, written, masks)
        except (KeyError, NumbaError) as error:
            cause = f"a view has no field {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"a feature of {self.name} does not compile: {cause}") from None
        if not one_byte:
            out[:] = written
        if self._computed:
            views = empty_states(len(states))
            look_as_each(states, seats, views)
            for feature in self._computed:
                out[:, self.slices[feature.name]] = _computed(feature, views_of(views), self.dtype)

    def _hidden_cards(self, states: Array, seats: Array) -> Array:
        self._require_table(states)
        hidden = np.empty((len(states), self.state_size - self.size), np.int8)
        self._hidden.write_rows(states, seats.astype(np.int64), hidden)
        return hidden.astype(self.dtype, copy=False)

    def _state(self, states: Array, seats: Array) -> Array:
        """Each seat's observation, then the cards that it cannot see."""
        return np.hstack([self._observe(states, seats)[0], self._hidden_cards(states, seats)])

    def _list_actions(self, views: Array) -> Array:
        listed = np.full((len(views), len(self.slots)), NO_ACTION, np.int64)
        self._kernels.list_actions(views, listed)
        return listed

    def _encode(self, views: Array) -> Encoded:
        self._require_table(views)
        actions = functools.partial(self._list_actions, views)
        return Encoded(*self._observe(views, views["viewer"]), actions)

    def _actions(self, states: Array, slots: Array) -> Array:
        """Each slot's action for the seat to act. One that is not legal stays so."""
        if self._plain_slots:
            return slots
        actions = np.empty(len(states), np.int64)
        self._kernels.actions_of_rows(states, slots, actions)
        return actions

    def _slots(self, states: Array, actions: Array) -> Array:
        """The reverse of `_actions`, for legal actions."""
        slots = np.empty(len(states), np.int64)
        self._kernels.slots_of_rows(states, actions, slots)
        return slots

    def __reduce__(self) -> Any:
        return (get, (self.name,)) if self.built_in else (type(self), self._arguments)

    def __deepcopy__(self, _: object) -> Self:
        return self  # it never changes, and a copy would compile again

    def __repr__(self) -> str:
        return f"<encoding {self.name}: {self.size} numbers, {len(self.slots)} slots>"


EncodingLike = Encoding | str


def get(encoding: EncodingLike) -> Encoding:
    """An encoding by its name.

    Args:
        encoding: `"cards"`, `"roles"`, `"tokens"`, `"neural-1"`, or one made in this process.
    """
    return cast(Encoding, encoder(encoding))


def for_players(encoding: EncodingLike, players: int) -> Encoding:
    """An encoding that is known to suit so many players."""
    get(encoding).check_players(players)
    return get(encoding)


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


def _slices(features: tuple[Feature, ...]) -> Mapping[str, slice]:
    edges = itertools.pairwise(itertools.accumulate((f.size for f in features), initial=0))
    return MappingProxyType({f.name: slice(*e) for f, e in zip(features, edges, strict=True)})


def _computed(feature: Feature, views: Views, dtype: np.dtype[Any]) -> Array:
    assert feature.compute is not None
    values = np.asarray(feature.compute(views))
    if values.shape[:1] != (len(views),) or values.size != len(views) * feature.size:
        wanted = (len(views), feature.size)
        raise ValueError(f"the feature {feature.name} gave shape {values.shape}, not {wanted}")
    if not ((feature.low <= values) & (values <= feature.high)).all():
        raise ValueError(
            f"the feature {feature.name} gave numbers from {values.min()} to {values.max()}, "
            f"outside its low={feature.low} and high={feature.high}"
        )
    if dtype.kind != "f" and (values != values.astype(dtype)).any():
        raise ValueError(
            f"the feature {feature.name} gave fractions, or numbers that do not fit {dtype}: "
            'make the encoding with dtype="float32"'
        )
    return values.reshape(len(views), feature.size)
