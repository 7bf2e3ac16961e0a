"""The arguments that every environment takes, checked once."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from env500.agents.loading import AgentLike
from env500.encodings import Encoding
from env500.encodings.encoding import EncodingLike, for_players
from env500.engine.native import Array
from env500.engine.state import BID, DISCARD, PLAY
from env500.envs.episodes import DEFAULT_MAX_HANDS, pack_setup
from env500.game.rules import Rules, RulesLike, as_rules
from env500.game.scenario import ScenarioLike, as_scenario, conditions_of
from env500.lookahead.outcomes import OutcomesLike, refuse_deal_with_table, table_rows
from env500.support.checks import flag, one_of, shown, suggestion

LEARNED_PHASES = {"all": (BID, DISCARD, PLAY), "bidding": (BID,), "play": (DISCARD, PLAY)}


class Settings(NamedTuple):
    rules: Rules
    setup: Array
    outcomes: Array
    encoding: Encoding
    learn: str
    fixed: AgentLike
    relative_state: bool
    conditions: Array


def check_settings(
    rules: RulesLike = "australian",
    episode: str = "match",
    reward: str | None = None,
    illegal: str = "raise",
    max_hands: int = DEFAULT_MAX_HANDS,
    outcomes: OutcomesLike = None,
    encoding: EncodingLike = "roles",
    learn: str = "all",
    fixed: AgentLike = "rules",
    must_bid: bool = False,
    trick_reward: float = 0,
    contracts: Mapping[str, float] | None = None,
    skip_forced: bool = False,
    relative_state: bool = False,
    scenario: ScenarioLike = None,
    **unknown: Any,
) -> Settings:
    """`env500.env` documents the arguments."""
    for name in unknown:
        known = [key for key in check_settings.__annotations__ if key not in ("unknown", "return")]
        raise TypeError(f"unknown argument {shown(name)}{suggestion(name, known)}")
    aids = must_bid, trick_reward, contracts, skip_forced
    setup = pack_setup(rules, episode, reward, illegal, max_hands, *aids)
    one_of("learn", learn, LEARNED_PHASES)
    if outcomes is not None and learn == "play":
        raise ValueError('with outcomes no card is played, so learn cannot be "play"')
    if outcomes is not None and setup["contract_limits"].any():
        raise ValueError("with outcomes no card is played, so no hands can be put into contracts")
    relative = flag("relative_state", relative_state)
    checked = as_rules(rules)
    rows, chosen = table_rows(outcomes, checked.players), for_players(encoding, checked.players)
    scene = as_scenario(scenario)
    conditions = conditions_of(scene, checked)
    if scene is not None and scene.calls and setup["contract_limits"].any():
        raise ValueError("the scenario has calls of its own, so no hands can be put into contracts")
    if scene is not None and outcomes is not None:
        if scene._has_cards:
            raise ValueError("with outcomes the deals come from the table, so a scenario has none")
        if scene._auction(checked).phase != "bid":
            raise ValueError(
                "with outcomes no card is played, so a scenario cannot end the auction"
            )
    return Settings(checked, setup, rows, chosen, learn, fixed, relative, conditions)


def refuse_deal(outcomes: Array, conditions: Array, deal: object) -> None:
    refuse_deal_with_table(outcomes, deal)
    if len(conditions) and deal is not None:
        raise ValueError("with a scenario, the deals are drawn to fit it: none can be fixed")


def reset_options(options: object) -> Mapping[str, Any]:
    if options is not None and not isinstance(options, Mapping):
        raise TypeError(f"options must be a dict, not {shown(options)}")
    return options or {}
