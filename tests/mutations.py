"""Break one rule at a time in a copy of the engine, and see which named test notices.

    python -m tests.mutations [NAME...]

The referee and the pinned digests are left out: they would catch nearly everything, without
saying which rule broke. The mutants named `apart_` must be noticed by the comparison of the Numba
engine with the JAX one.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tests.helpers import ROOT, copy_sources, variables_for

RULE_TESTS = [
    "tests/engine/test_auction.py",
    "tests/engine/test_play.py",
    "tests/engine/test_scoring.py",
    "tests/engine/test_deal.py",
    "tests/engine/test_options.py",
    "tests/engine/test_three_players.py",
    "tests/engine/test_small_games.py",
    "tests/game/test_view.py",
]
AGREEMENT_TESTS = ["tests/jax/test_agreement.py"]
WITHOUT_THE_REFEREE = "not test_redealing_unseen_cards"
PATIENCE = 300  # seconds, since a broken rule can make a hand endless
# What a test raises when the mutant is not a working program, rather than a different game.
NOT_A_RULE = re.compile(
    r"^E +(numba\.[\w.]+|(Name|UnboundLocal|Import|ModuleNotFound|Syntax)Error):", re.MULTILINE
)


class Mutation(NamedTuple):
    module: str
    old: str
    new: str
    package: str = "engine"
    tests: Sequence[str] = tuple(RULE_TESTS)

    def path(self, root):
        return root / "env500" / self.package / f"{self.module}.py"

    def applied(self, root=ROOT):
        source = self.path(root).read_text()
        if (found := source.count(self.old)) != 1:
            raise LookupError(f"{self.module}.py has {self.old!r} {found} times, not once")
        return source.replace(self.old, self.new)


_BY_MODULE = {
    "actions": {
        "open_misere_is_no_misere": ("bid >= MISERE", "bid == MISERE"),
        "misere_has_spades_as_trumps": ("NO_TRUMP, NO_TRUMP]", "0, NO_TRUMP]"),
    },
    "auction": {
        "misere_after_six_no_trump": ("FIRST_BID + STRAINS", "FIRST_BID + STRAINS - 1"),
        "misere_needs_more_than_seven_spades": (">= _SEVEN", "> _SEVEN"),
        "misere_cannot_be_switched_off": ("(rules.misere and (after", "(True and (after"),
        "misere_always_waits": (" or rules.misere_any_time", ""),
        "open_misere_always_waits": (" or rules.open_misere_any_time", ""),
        "open_misere_cannot_be_switched_off": (" and rules.open_misere\n", "\n"),
        "open_misere_outlives_misere": ("= rules.misere and ", "= "),
        "one_round_goes_on": ("all_have_called or ", ""),
        "one_round_hides_the_kitty": ("    state.passes = state.rules.players - 1\n", ""),
        "three_need_three_passes": (
            "players - (state.contract != PASS)",
            "4 - (state.contract != PASS)",
        ),
        "passed_seat_bids_again": ("while has_passed(state, seat)", "while False"),
        "only_one_passed_seat_is_skipped": ("while has_passed", "if has_passed"),
        "three_passes_throw_in": ("players - (state.contract != PASS)", "players - 1"),
        "kitty_stays_down": ("|= state.kitty", "|= 0"),
        "two_discards": ("== kitty_size(state.rules)", "== kitty_size(state.rules) - 1"),
        "small_games_have_every_bid": (" & calls_of(rules)", ""),
        "small_games_discard_three": ("== kitty_size(state.rules)", "== 3"),
        "dealer_is_shown_as_leader": ("leader = state.bidder", "leader = state.dealer"),
        "third_call_may_be_an_inkle": ("_CALLS_FOR_INKLES = 2", "_CALLS_FOR_INKLES = 3"),
        "inkle_is_played": (" or is_inkle(state.rules, state.contract)", ""),
        "winner_calls_with_no_bid_open": (" and legal_calls(state) != 1 << PASS", ""),
        "winner_sees_the_kitty_before_raising": (
            "state.passes = state.rules.players\n",
            "state.passes = state.rules.players - 1\n",
        ),
    },
    "cards": {
        "left_bower_of_the_other_colour": ("trump ^ 1", "trump ^ 2"),
        "left_bower_beats_right": ("[*bowers, JOKER]", "[*bowers[::-1], JOKER]"),
        "bowers_beat_the_joker": ("[*bowers, JOKER]", "[JOKER, *bowers]"),
        "trumps_do_not_ruff": ("_higher + _ruffs", "_higher + _ruffs * (_trump == NO_TRUMP)"),
        "joker_does_not_ruff": ("_higher + _ruffs", "_higher + _ruffs * (_trump != NO_TRUMP)"),
    },
    "deal": {
        "dealer_calls_first": (
            "seat = clockwise(state.rules, state.dealer, 1)",
            "seat = state.dealer",
        ),
        "deal_passes_right": (
            "dealer = clockwise(state.rules, state.dealer, 1)",
            "dealer = state.dealer - 1 & 3",
        ),
        "same_seat_always_deals_first": (
            "_DEALER_DRAW), state.rules.players)",
            "_DEALER_DRAW), 1)",
        ),
        "same_cards_every_hand": ("draw(state.key, state.hand_number)", "draw(state.key, 0)"),
        "shuffle_is_biased": ("draw(key, left), left)", "draw(key, left), left - 1)"),
        "one_hand_too_many": ("+ 1 < max_hands", "< max_hands"),
        "play_goes_on_after_a_win": ("state.match_winner == NOBODY and ", ""),
        "voids_outlast_the_hand": ("state.voids[seat] = ", ""),
        "points_outlast_the_hand": (" = state.points[side]", ""),
    },
    "packs": {
        "short_pack_has_sixes": ("lowest_rank=7", "lowest_rank=6"),
        "discard_tricks_are_ignored": (" - rules.discard_tricks", ""),
        "small_nine_needs_nine_tricks": (" - HAND_SIZE + hand_size(rules)", ""),
    },
    "play": {
        "no_need_to_follow": (
            "hand & suit_cards(trump, led_suit)",
            "hand & suit_cards(trump, led_suit) * (led_suit == NO_SUIT)",
        ),
        "joker_led_without_a_suit": ("(hand ^ JOKER_BIT) | JOKER_LEADS", "hand | JOKER_LEADS"),
        "joker_always_names_spades": ("play - CARDS, suit_of", "0, suit_of"),
        "left_bower_leads_its_printed_suit": (
            "suit_of(trump, card_of(play))",
            "suit_of(4, card_of(play)) % 4",
        ),
        "defender_sits_out_misere": (
            "partner_of(state.rules, state.bidder)",
            "clockwise(state.rules, state.bidder, 1)",
        ),
        "misere_trick_has_four_cards": ("(state.rules.players == SEATS))", "False)"),
        "one_of_two_sits_out_misere": (
            "(state.rules.players == SEATS))",
            "(state.rules.players != 3))",
        ),
        "misere_is_played_out": ("if misere_lost or", "if"),
        "same_seat_always_leads": (
            "state.seat = state.leader = winner",
            "state.seat = state.leader",
        ),
        "trick_goes_to_the_leader": ("state.rules, winner)]", "state.rules, state.leader)]"),
        "nine_tricks": ("== hand_size(state.rules)", "== hand_size(state.rules) - 1"),
        "new_void_forgets_the_old": ("voids[seat] |=", "voids[seat] ="),
        "strict_joker_is_led_as_any_suit": ("~(suits_led(state) << CARDS)", "-1"),
        "strict_joker_is_forced_outside_misere": (
            "strict_joker and is_misere(state.contract)",
            "strict_joker",
        ),
    },
    "scoring": {
        "contract_needs_an_overtrick": (">= tricks_needed", "> tricks_needed"),
        "misere_may_take_one_trick": ("tricks == 0", "tricks <= 1"),
        "set_costs_nothing": ("value = -value", "value = 0"),
        "slam_cannot_be_switched_off": ("rules.slam and ", ""),
        "nine_tricks_are_a_slam": ("tricks == hand_size(rules)", "tricks >= hand_size(rules) - 1"),
        "small_games_have_no_slam": ("tricks == hand_size(rules)", "tricks == HAND_SIZE"),
        "slam_lowers_a_dear_bid": ("max(value, SLAM_VALUE)", "SLAM_VALUE"),
        "defenders_score_in_misere": ("0 if is_misere(contract) else ", ""),
        "bidders_must_pass_500": ("bidders_score >= TARGET", "bidders_score > TARGET"),
        "defenders_must_pass_500": ("defenders_score >= TARGET", "defenders_score > TARGET"),
        "higher_total_wins": (
            "score >= TARGET and (",
            "score >= max(TARGET, defenders_score) and (",
        ),
        "set_bidders_win_on_500": ("(made or not rules.must_bid_to_win)", "True"),
        "defenders_need_not_bid": ("TARGET and not rules.must_bid_to_win", "TARGET"),
        "back_door_is_below_minus_500": ("<= -TARGET", "< -TARGET"),
        "cap_is_ignored": ("if not rules.defenders_cap:", "if True:"),
        "cap_takes_points_away": ("max(0, min(points", "max(-999, min(points"),
        "cap_is_all_or_nothing": (
            "min(points, rules.defenders_cap - score)",
            "points * (score < rules.defenders_cap)",
        ),
        "cap_holds_the_bidder_too": ("            points = capped(", "        points = capped("),
        "each_defender_scores_both_tricks": (
            "trick_points(state.contract, state.tricks[side])",
            "trick_points(state.contract, HAND_SIZE - state.tricks[bidders])",
        ),
        "higher_defender_beats_the_first_home": ("left != right and both_are_home", "False"),
        "left_defender_is_always_first_home": ("left if left_score >= TARGET else right", "left"),
        "level_defenders_go_to_the_right": ("[left] >= state.scores", "[left] > state.scores"),
        "lower_defender_wins_by_the_back_door": (
            "[left] >= state.scores",
            "[left] <= state.scores",
        ),
        "back_door_cannot_be_switched_off": ("rules.back_door and ", ""),
    },
    "seats": {
        "three_play_anticlockwise": ("seat + steps + _FURTHEST", "seat - steps + _FURTHEST"),
        "one_of_three_sits_out_misere": ("SEATS else EMPTY_SEAT", "SEATS else (seat + 2) % 3"),
        "two_play_round_four_seats": ("& (rules.players - 1)", "& 3"),
        "two_of_three_share_a_score": ("max(seat, 0)", "seat % TEAMS"),
    },
    "values": {
        "bids_step_by_ten": ("20 * strain", "10 * strain"),
        "misere_is_worth_270": ("_MISERE_VALUE = 250", "_MISERE_VALUE = 270"),
        "equal_bid_is_enough": ("ranks[bid] > rank", "ranks[bid] >= rank"),
        "low_misere_loses_to_seven_no_trump": ("EIGHTS = 230", "EIGHTS = 210"),
        "open_misere_is_worth_500": ("open_misere_value == 500", "open_misere_value >= 500"),
        "open_misere_is_always_520": ("open_misere_value == 500", "open_misere_value == 0"),
        "open_misere_ranks_with_ten_hearts": ("500: 490", "500: 500"),
        "open_misere_ranks_with_ten_diamonds": ("500: 490", "500: 480"),
        "original_chart_is_ignored": ("2 * int(rules.chart)", "0"),
        "original_chart_starts_at_seven": ("level - 5", "level - 6"),
    },
    "views": {
        "plain_misere_is_shown": ("contract != OPEN_MISERE", "contract < OPEN_MISERE - 1"),
        "open_hand_is_shown_before_the_lead": ("trick_size > 0", "trick_size >= 0"),
        "open_hand_is_never_delayed": ("not state.rules.expose_after_first_trick", "True"),
        "open_hand_is_hidden_again": ("tricks_played(state) > 0", "tricks_played(state) == 1"),
        "standing_bidder_sees_the_kitty": ("state.passes == state.rules.players - 1", "True"),
        "partner_sees_the_kitty": ("seat == state.bidder", "seat % 2 == state.bidder % 2"),
    },
}
MUTATIONS = {
    name: Mutation(module, *change)
    for module, changes in _BY_MODULE.items()
    for name, change in changes.items()
}
_APART = {
    "jax_forgets_first_throws": ("jax/rules", "fails & (match.first_throw == 0)", "fails"),
    "jax_breaks_ties_by_suit": ("jax/roles", "(count(still_out), 4), ", ""),
    "jax_lets_the_later_defender_win": ("jax/rules", " & (match.first_home == NOBODY)", ""),
    "jax_keeps_the_dealer": ("jax/env", "book.clockwise(self.rules, match.dealer)", "match.dealer"),
    "numba_pays_for_misere_tricks": ("envs/rewards", "not is_misere(state.contract)", "True"),
    "numba_plays_on_after_a_lost_misere": ("engine/play", "if misere_lost or ", "if "),
}
for _name, (_path, _old, _new) in _APART.items():
    _package, _module = _path.split("/")
    MUTATIONS[f"apart_{_name}"] = Mutation(_module, _old, _new, _package, AGREEMENT_TESTS)


def run_tests(folder, tests, first="", patience=PATIENCE):
    """Pytest's exit status and output. The tests named like the module `first` run first."""
    files = sorted(tests, key=lambda file: first.rstrip("s") not in file)
    options = ["-x", "-q", "-rf", "--tb=short", "--noconftest", "--import-mode=importlib"]
    # The tests make few moves, so optimising the kernels would take longer than it saves.
    variables = variables_for(folder, NUMBA_OPT="0", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    try:
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *options, "-k", WITHOUT_THE_REFEREE, *files],
            cwd=folder,
            env=variables,
            capture_output=True,
            text=True,
            timeout=patience,
        )
    except subprocess.TimeoutExpired:
        return None, f"no result in {patience} s"
    return done.returncode, done.stdout + done.stderr


def verdict(status, output):
    """Whether a test caught the mutant, and that test or else what happened."""
    if status == 0:
        return False, "SURVIVED"
    failed = re.search(r"^FAILED \S*?(\w+\.py::\w+)", output, re.MULTILINE)
    if status != 1 or not failed or NOT_A_RULE.search(output):
        return False, f"DID NOT RUN (status {status})\n{output[-2000:]}"
    return True, failed[1]


def try_mutant(sound, mutation):
    """The mutant starts from the sound copy's cache, so only what it changes is compiled."""
    folder = shutil.copytree(sound, sound.with_name("mutant"))
    try:
        mutation.path(folder).write_text(mutation.applied(folder))
        return verdict(*run_tests(folder, mutation.tests, mutation.module))
    finally:
        shutil.rmtree(folder)


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.mutations",
        description=__doc__.splitlines()[0],
        epilog=f"Names: {', '.join(MUTATIONS)}",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="all of them by default")
    names = parser.parse_args().names or list(MUTATIONS)
    for name in names:
        if name not in MUTATIONS:
            parser.error(f"there is no mutation {name!r}: --help lists them")
        MUTATIONS[name].applied()  # a stale pattern fails before anything is compiled

    missed = []
    with tempfile.TemporaryDirectory() as temporary:
        sound = Path(temporary) / "sound"
        copy_sources(sound, "env500", "tests")
        tests = dict.fromkeys(test for name in names for test in MUTATIONS[name].tests)
        status, output = run_tests(sound, tests, patience=None)  # it compiles for them all
        if status != 0:
            raise SystemExit(f"{output}\nThe tests fail before anything is broken.")
        for name in names:
            caught, told = try_mutant(sound, MUTATIONS[name])
            print(f"{name:38}{told}", flush=True)
            if not caught:
                missed.append(name)
    print(f"{len(names) - len(missed)} of {len(names)} caught")
    if missed:
        raise SystemExit(f"Not caught: {' '.join(missed)}")


if __name__ == "__main__":
    main()
