"""The arguments that every environment takes, declared and checked once."""

import difflib
import inspect
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from gymnasium.spaces import Box

from env500.agents.loading import AgentLike
from env500.encodings.cards import ABSOLUTE_STATE_SIZE, absolute_state
from env500.encodings.encoding import EncodingLike, for_rules, relative_states
from env500.engine.conditions import CONDITIONS
from env500.engine.native import Array, record_dtype
from env500.engine.rule_set import RULE_SET, RuleSet
from env500.engine.scoring import TARGET
from env500.engine.seats import MOST_SIDES, SEATS
from env500.engine.state import BID, DISCARD, PLAY, Flag, Small
from env500.envs.curriculum import KINDS, contract_limits, forbid_throw_ins
from env500.game.deal import pack_deals
from env500.game.rules import RulesLike, as_rules, starting_scores, stored_scores
from env500.game.scenario import Scenario, ScenarioLike, as_scenario, auction_of, conditions_of
from env500.legacy.layouts import current
from env500.lookahead.outcomes import OUTCOME, OutcomesLike, table_rows
from env500.support.checks import flag, integer, one_of, real, shown, suggestion

REWARDS = ("win", "margin", "points")
LEARNED_PHASES = {"all": (BID, DISCARD, PLAY), "bidding": (BID,), "play": (DISCARD, PLAY)}
PICKLE_VERSION = 2  # version 1 has no weights for its line-ups
"""Of the plain data that environments are pickled as, so that their classes are free to change."""
_OPTIONS = ("deal", "scores", "reset_mask")  # of a reset
DEFAULT_MAX_HANDS = 100
MOST_HANDS = 10_000  # keeps every score within what an observation can state


class Setup:
    """The settings as kernels take them."""

    max_hands: Annotated[int, np.int64]
    rules: Annotated[RuleSet, RULE_SET]
    reward: Small  # its place in REWARDS
    single_hand: Flag
    forfeits: Flag
    must_bid: Flag
    skip_forced: Flag
    trick_reward: Annotated[float, np.float32]  # scaled as the reward is
    contract_limits: Annotated[Array, np.int64, len(KINDS)]


SETUP = record_dtype(Setup)

Staging = Array | None
"""A scenario's conditions, in one row or none. Where `contracts` stages no hand either it is None,
and then neither is compiled, which halves the first start."""


class FirstHands(NamedTuple):
    """What the options of a reset fix, with a row for each game."""

    deals: tuple[Array, Array] | None
    """The cards and the dealers."""
    scores: Array | None


class Settings:
    """Every environment takes the settings below.

    Args:
        rules: a `Rules`, or a preset: `"australian"`, `"basic"`, `"club"`, `"american"`, or the
            small games `"tiny"` and `"tiny_teams"`.
        episode: `"match"` or one `"hand"`.
        reward: `"win"` (the default for matches), `"margin"` (for hands) or `"points"`.
        illegal: `"raise"`, or `"forfeit"` to end the episode at the offender's cost.
        max_hands: where a match is truncated.
        outcomes: an `OutcomeTable` or its file, for bidding only: deals and tricks come from it.
        encoding: `"roles"`, `"cards"`, `"tokens"` or an `Encoding`. Actions are its slots.
        learn: the decisions to ask for: `"all"`, `"bidding"`, or `"play"` with the discards.
        fixed: the agent that makes the learner's other decisions; `rules` by default. With
            `learn="bidding"` it plays every seat's cards, unless a seat's agent names its own.
        must_bid: the last seat cannot throw the hand in. An agent inside that tries to is made
            to bid the least that it can in its longest suit.
        trick_reward: points paid to the side that wins a trick and charged to the other, but not
            in misère. Two lone defenders share theirs. Unless the reward is `"points"`, they are
            divided by 500.
        contracts: the shares of hands that begin with the auction already made, for the seat
            whose cards suit it best: of `"misere"`, `"open_misere"`, `"no_trump"` and `"ten"`.
        skip_forced: make the move, without asking, wherever only one is legal.
        relative_state: `state()` is the acting seat's observation and then the cards that it
            cannot see, in place of a state seen from seat 0.
        scenario: a `Scenario`, for the first hand of each episode.
    """

    def __init__(
        self,
        rules: RulesLike = "australian",
        episode: str = "match",
        reward: str | None = None,
        illegal: str = "raise",
        max_hands: int = DEFAULT_MAX_HANDS,
        outcomes: OutcomesLike = None,
        encoding: EncodingLike = "roles",
        learn: str = "all",
        fixed: AgentLike | None = None,
        must_bid: bool = False,
        trick_reward: float = 0,
        contracts: Mapping[str, float] | None = None,
        skip_forced: bool = False,
        relative_state: bool = False,
        scenario: ScenarioLike = None,
        **unknown: Any,
    ) -> None:
        for name in unknown:
            known = list(inspect.signature(Settings).parameters)[:-1]
            advice = f"{suggestion(name, known)}, or one that this class adds"
            raise TypeError(f"unknown argument {shown(name)}{advice}")
        self.rules = as_rules(rules)
        self.encoding = for_rules(encoding, self.rules)
        self.learn = one_of("learn", learn, LEARNED_PHASES)
        self.fixed = fixed
        self.relative_state = flag("relative_state", relative_state)
        self.outcomes = table_rows(outcomes, self.rules)
        scenario = as_scenario(scenario)
        self.conditions = conditions_of(scenario, self.rules)

        single_hand = one_of("episode", episode, ("match", "hand")) == "hand"
        max_hands = integer("max_hands", max_hands, 1, MOST_HANDS)
        if reward is None:
            reward = "margin" if single_hand else "win"
        self.setup = setup = np.zeros(1, SETUP)
        setup["max_hands"] = 1 if single_hand else max_hands
        setup["rules"] = self.rules.packed()
        setup["reward"] = REWARDS.index(one_of("reward", reward, REWARDS))
        setup["single_hand"] = single_hand
        setup["forfeits"] = one_of("illegal", illegal, ("raise", "forfeit")) == "forfeit"
        setup["must_bid"] = flag("must_bid", must_bid)
        setup["skip_forced"] = flag("skip_forced", skip_forced)
        setup["trick_reward"] = _trick_points(trick_reward) / (1 if reward == "points" else TARGET)
        setup["contract_limits"] = contract_limits(contracts, self.rules)
        self._refuse_conflicts(scenario)
        self._read_setup()

    def _refuse_conflicts(self, scenario: Scenario | None) -> None:
        has_contracts = self.setup["contract_limits"].any()
        if scenario is not None and scenario.calls and has_contracts:
            raise ValueError(
                "the scenario has calls of its own, so no hands can be put into contracts"
            )
        if not len(self.outcomes):
            return
        no_play = "with outcomes no card is played"
        if self.learn == "play":
            raise ValueError(f'{no_play}, so learn cannot be "play"')
        if has_contracts:
            raise ValueError(f"{no_play}, so no hands can be put into contracts")
        if self.conditions["has_cards"].any():
            raise ValueError("with outcomes the deals come from the table, so a scenario has none")
        if scenario is not None and auction_of(scenario, self.rules).phase != "bid":
            raise ValueError(f"{no_play}, so a scenario cannot end the auction")

    def _read_setup(self) -> None:
        """Each step needs these, and a record is slow to read."""
        setup = self.setup[0]
        self.max_hands = int(setup["max_hands"])
        self.must_bid = bool(setup["must_bid"])
        self.forfeits = bool(setup["forfeits"])
        is_staged = len(self.conditions) or setup["contract_limits"].any()
        self.staging: Staging = self.conditions if is_staged else None
        has_aids = self.must_bid or setup["skip_forced"] or setup["trick_reward"]
        self.moves_are_plain = not (has_aids or len(self.outcomes))
        """Whether a move that does not end the hand is all that there is to a step."""

    def first_hands(self, options: object, games: int) -> FirstHands:
        """The `"deal"` and `"scores"` among the options of a reset: one for all, or one each."""
        options = reset_options(options)
        deal, scores = options.get("deal"), options.get("scores")
        return FirstHands(
            None if deal is None else self._deals(deal, games),
            None
            if scores is None
            else np.broadcast_to(self._scores(scores, games), (games, MOST_SIDES)),
        )

    def _deals(self, deals: Any, games: int) -> tuple[Array, Array]:
        if len(self.outcomes):
            raise ValueError("with outcomes, the deals come from the table: none can be fixed")
        if len(self.conditions):
            raise ValueError("with a scenario, the deals are drawn to fit it: none can be fixed")
        if not isinstance(deals, Sequence) or isinstance(deals, str):
            cards, dealers = pack_deals([deals], self.rules)
            return cards.repeat(games, axis=0), dealers.repeat(games)
        if len(deals) != games:
            raise ValueError(f"give one deal, or one for each of {games} games, not {len(deals)}")
        return pack_deals(deals, self.rules)

    def _scores(self, scores: Any, games: int) -> Array:
        rules, shape = self.rules, np.asarray(scores, object).shape
        if len(shape) != 2 or shape[0] != games:
            return stored_scores(starting_scores(scores, rules))
        if not (isinstance(scores, np.ndarray) and scores.dtype.kind == "i"):
            return stored_scores([starting_scores(own, rules) for own in scores])
        starting_scores(tuple(scores[0].tolist()), rules)
        for score in np.unique(scores).tolist():  # far fewer than there are games
            starting_scores((score,) * rules.sides, rules)
        return stored_scores(scores)

    def observe(self, states: Array, seats: Array) -> tuple[Array, Array]:
        """Fresh observations and masks, one for each state, as its entry in `seats` sees it."""
        observations, masks = self.encoding.kernels.empty(len(states))
        self.observe_into(states, seats.astype(np.int64), observations, masks)
        return observations, masks

    def observe_into(
        self,
        states: Array,
        seats: Array,
        observations: Array,
        masks: Array,
        orders: Array | None = None,
    ) -> None:
        self.encoding.kernels.observe_into(states, seats, observations, masks, orders)
        if self.must_bid:
            forbid_throw_ins(states, masks)

    def single_observer(self) -> Callable[[Array, int, Array, Array], None]:
        """As `observe_into`, for one state and one seat: a bare kernel wherever that is enough."""

        def observe(states: Array, seat: int, observation: Array, mask: Array) -> None:
            self.observe_into(states, np.array([seat]), observation[None], mask[None])

        kernels = self.encoding.kernels
        return kernels.observe_one if kernels.can_observe_one and not self.must_bid else observe

    @property
    def state_space(self) -> Box:
        if self.relative_state or self.rules.players < SEATS:
            return self.encoding.state_space
        return Box(0, 1, (ABSOLUTE_STATE_SIZE,), np.int8)

    def critic_states(self, states: Array, seats: Array) -> Array:
        """What `state()` gives for each."""
        if self.relative_state:
            return relative_states(self.encoding, states, seats)
        if self.rules.players < SEATS:  # the absolute state is for four
            return relative_states(self.encoding, states, np.zeros_like(seats))
        return absolute_state(states)

    def saved(self) -> dict[str, Any]:
        """As plain data, for a pickle. `learn` and `fixed` have done their work, in the seating."""
        names = "rules", "encoding", "relative_state", "setup", "outcomes", "conditions"
        return {name: getattr(self, name) for name in names}

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> Self:
        settings = cls.__new__(cls)
        vars(settings).update(saved)
        settings.setup = current(saved["setup"], SETUP)
        settings.outcomes = current(saved["outcomes"], OUTCOME)
        settings.conditions = current(saved["conditions"], CONDITIONS)
        settings._read_setup()
        return settings


def _trick_points(points: object) -> float:
    if not 0 <= (checked := real("trick_reward", points)) <= TARGET:
        raise ValueError(f"trick_reward must be from 0 to {TARGET} points, not {shown(points)}")
    return checked


def reset_options(options: object) -> Mapping[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {shown(options)}")
    # Libraries pass keys of their own, which must be ignored.
    for key in options or ():
        meant = (
            difflib.get_close_matches(key.lower(), _OPTIONS, 1, 0.85) if type(key) is str else []
        )
        if meant and key not in _OPTIONS:
            warnings.warn(
                f"the option {shown(key)} is ignored: did you mean {meant[0]!r}?", stacklevel=1
            )
    return options or {}
