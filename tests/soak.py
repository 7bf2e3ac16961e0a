"""A long run of the engine under many sets of options, with Numba's bounds checking on.

    python -m tests.soak [--steps N] [--hands N] [--option-sets N] [--players N] [--workers N]

Each option set gets its share of steps, audited in compiled code, and its share of hands, which
the plain referee follows move by move.
"""

import argparse
import collections
import functools
import multiprocessing
import os
import random
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

from env500 import ACTIONS, BatchEnv, Rules, encodings
from env500.engine.actions import CALLS, FIRST_CARD, LEVEL, MISERE, OPEN_MISERE, PASS, card_of
from env500.engine.cards import (
    BEATEN_BY,
    DEPTH,
    JOKER,
    SUIT_CARDS,
    SUIT_OF,
    holds,
)
from env500.engine.chance import below, draw, nth_bit
from env500.engine.jit import batch_kernel, inline
from env500.engine.native import count, first_bit
from env500.engine.packs import hand_size, is_small, kitty_size, pack_of
from env500.engine.play import is_attacking
from env500.engine.state import BID, DISCARD, MAX_MOVES
from env500.support.threads import cores
from tests.helpers import OPTION_SETS, ROOT, SMALL_OPTION_SETS, random_scores
from tests.referee import Referee

ALL_SETS = OPTION_SETS + SMALL_OPTION_SETS
AUDITED_GAMES, REFEREED_GAMES = 256, 48
MAX_HANDS = 12
MOST_GROWTH = 16 * 2**20  # bytes, from a worker's first option set to its last
BITS = {name: 1 << action for action, name in enumerate(ACTIONS)}

# Uniform random play bids ten of something in almost every hand, so each hand has a plan.
THROW_IN, CLIMB, WILD, AIM_AT_MISERE, AIM_AT_OPEN_MISERE = range(5)
PLANS = 9  # the rest are for a cheap contract
SEVEN_SPADES = ACTIONS.index("7S")

FAULTS = (
    "the pack's cards are not each in one place",
    "a hand or the trick count disagrees with the cards played",
    "the seat to act has no legal action",
    "the observation does not show the seat's hand",
    "the rewards do not add up to the score",
    "the episode ended, or went on, against the score",
)
LOST_CARD, MISCOUNT, NO_ACTION, WRONG_HAND, WRONG_SCORE, WRONG_ENDING = range(len(FAULTS))


@inline
def any_of(choices, noise):
    return nth_bit(choices, below(noise, count(choices)))


@inline
def packed(row, start, stop):
    bits = 0
    for place in range(start, stop):
        bits |= np.int64(row[place]) << place - start
    return bits


@inline
def listed(tokens, start, stop):
    cards = 0
    for place in range(start, stop):
        if tokens[place]:
            cards |= 1 << tokens[place] - 1 - FIRST_CARD
    return cards


@inline
def steered_call(state, calls, plan, noise):
    bids = calls & ~1
    if plan == WILD:
        return any_of(calls, noise)
    if plan == THROW_IN or not bids:
        return PASS
    if plan == CLIMB:
        return any_of(calls & (8 << first_bit(bids)) - 1, noise)
    aim = MISERE if plan == AIM_AT_MISERE else OPEN_MISERE if plan == AIM_AT_OPEN_MISERE else PASS
    if aim != PASS and holds(calls, aim):
        return aim
    if state.contract != PASS or below(noise, 10) < 3:
        return PASS
    if is_small(state.rules):
        return any_of(bids & (1 << MISERE) - 1, noise >> 32)
    if aim != PASS:
        return SEVEN_SPADES + below(noise >> 32, 5)
    hand, strain = state.hands[state.seat], 0
    for suit in range(1, 4):
        if count(hand & SUIT_CARDS[suit, suit]) > count(hand & SUIT_CARDS[strain, strain]):
            strain = suit
    bid = 1 + 5 * max(0, below(noise >> 32, 4) - 1) + (4 if noise % 5 == 0 else strain)
    return bid if holds(calls, bid) else bid + 5  # too late for an inkle


@inline
def helpful_play(state, plays):
    """Every seat helps the bidder, or few contracts would be made."""
    wants_tricks = is_attacking(state, state.seat) != (state.contract >= MISERE)
    best, best_worth = 0, -1000
    while plays:
        play = first_bit(plays)
        plays &= plays - 1
        card = card_of(play)
        is_trump = card == JOKER or SUIT_OF[state.trump, card] == state.trump
        height = 20 * is_trump - DEPTH[state.trump, card]
        if state.trick_size == 0:
            worth = height if wants_tricks != (state.phase == DISCARD) else -height
        else:
            wins = holds(BEATEN_BY[state.trump, state.winning_card], card)
            worth = 100 + height if wins == wants_tricks else -height
        if worth > best_worth:
            best, best_worth = play, worth
    return best


@batch_kernel
def steer(states, masks, actions):
    for row in range(len(states)):
        state, mask = states[row], masks[row]
        hand_key = draw(~state.key, state.hand_number)
        noise = draw(hand_key, state.move_count)
        if state.phase == BID:
            plan = below(hand_key, PLANS)
            actions[row] = steered_call(state, packed(mask, 0, CALLS), plan, noise)
        else:
            plays, helps = packed(mask, FIRST_CARD, len(mask)), below(hand_key >> 32, 10) < 6
            play = helpful_play(state, plays) if helps else any_of(plays, noise)
            actions[row] = FIRST_CARD + play


@inline
def fault_in_position(state, observation, mask):
    players, dealt, kitty = state.rules.players, hand_size(state.rules), kitty_size(state.rules)
    found, total, played = state.discards, count(state.discards), 0
    if state.phase == BID:
        found, total = found | state.kitty, total + count(state.kitty)
    for seat in range(players):
        found |= state.hands[seat] | state.played[seat]
        held = count(state.hands[seat]) + count(state.played[seat])
        is_discarding = state.phase == DISCARD and seat == state.bidder
        extra = kitty - count(state.discards) if is_discarding else 0
        if held != dealt + extra:
            return MISCOUNT
        total, played = total + held, played + count(state.played[seat])
    if found != pack_of(state.rules) or total != dealt * players + kitty:
        return LOST_CARD
    size = min(3, players) if state.contract >= MISERE else players
    if played != size * (state.tricks[0] + state.tricks[1] + state.tricks[2]) + state.trick_size:
        return MISCOUNT
    if not (packed(mask, 0, CALLS) if state.phase == BID else packed(mask, FIRST_CARD, len(mask))):
        return NO_ACTION
    shown = packed(observation, 0, 43) if players == 4 else listed(observation, 0, 13)
    return WRONG_HAND if shown != state.hands[state.seat] else -1


@inline
def is_decided(state, bidders, made):
    if state.rules.back_door and min(state.scores[0], state.scores[1], state.scores[2]) <= -500:
        return True
    if state.rules.must_bid_to_win:
        return made and state.scores[bidders] >= 500
    return max(state.scores[0], state.scores[1], state.scores[2]) >= 500


@batch_kernel
def audit(states, finals, step, totals, contracts, reached):
    """The first (row, fault), or -1s. Adds the step to `totals`, and finished hands to `reached`.

    `contracts` keeps each row's contract and bidder's side, which a new deal wipes from the state.
    """
    for row in range(len(states)):
        state, rewards = states[row], step.rewards[row]
        fault = fault_in_position(state, step.observation[row], step.action_mask[row])
        ended = step.terminated[row] or step.truncated[row]
        scored = finals[row] if ended else state
        sides = totals.shape[1]
        for side in range(sides):
            totals[row, side] += rewards[side]
            partners = rewards[(side + sides) % len(rewards)]
            if rewards[side] != partners or totals[row, side] != scored.scores[side]:
                fault = WRONG_SCORE
            totals[row, side] *= not ended
        if state.move_count == 0:
            contract, bidders = contracts[row, 0], contracts[row, 1]
            made = rewards[bidders] > 0
            reached[contract, int(made)] += 1
            if step.terminated[row] != is_decided(scored, bidders, made):
                fault = WRONG_ENDING
            if step.truncated[row] and scored.hand_number != MAX_HANDS - 1:
                fault = WRONG_ENDING
        elif ended or rewards[0] or rewards[1] or rewards[len(rewards) - 1]:
            fault = WRONG_ENDING
        if fault >= 0:
            return row, fault
        contracts[row, 0], contracts[row, 1] = state.contract, state.bidder % sides
    return -1, -1


class Table:
    """A steered batch that starts near the ends of its matches."""

    def __init__(self, size, rules, rng):
        seed = rng.getrandbits(63)
        settings = {"reward": "points", "max_hands": MAX_HANDS, "threads": 1, "copy": False}
        encoding = "cards" if rules.players == 4 else "tokens"  # both number actions as ACTIONS
        self.batch = BatchEnv(size, seed, rules=rules, encoding=encoding, **settings)
        self.scores = [random_scores(rng, rules.sides) for _ in range(size)]
        self.step = self.batch.reset(options={"scores": self.scores})
        self.states, self.finals = self.batch._games.states, self.batch._games.finals
        self.actions = np.zeros(size, np.int64)

    def choose(self):
        steer(self.states, self.step.action_mask, self.actions)
        return self.actions

    def move(self):
        self.step = self.batch.step(self.actions)
        return self.step


def audited_steps(rules, rng, steps):
    table, seen = Table(AUDITED_GAMES, rules, rng), collections.Counter()
    totals, contracts = np.array(table.scores, float), np.zeros((AUDITED_GAMES, 2), np.int64)
    reached = np.zeros((CALLS, 2), np.int64)
    highest = table.batch.encoding.observation_space.high
    while seen["steps"] < steps:
        table.choose()
        step = table.move()
        row, fault = audit(table.states, table.finals, step, totals, contracts, reached)
        assert row < 0, f"{FAULTS[fault]}:\n{table.batch.game(row)}"
        assert step.action_mask.view(np.uint8).max() == 1
        assert (step.observation.view(np.uint8).max(axis=0) <= highest).all()
        seen["steps"] += AUDITED_GAMES
        seen["matches won"] += np.count_nonzero(step.terminated)
        seen["matches truncated"] += np.count_nonzero(step.truncated)
    seen["thrown in"] = int(reached[PASS].sum())
    for contract in range(1, CALLS):
        kind = ACTIONS[contract] if contract >= MISERE else f"level {LEVEL[contract]}"
        seen[f"{kind} set"] += int(reached[contract, 0])
        seen[f"{kind} made"] += int(reached[contract, 1])
    return seen


def open_hand(encoding, observation):
    part = observation[encoding.slices["open_hand"]]
    actions = part[part > 0] - 1 if encoding.name == "tokens" else FIRST_CARD + np.flatnonzero(part)
    return [ACTIONS[action] for action in actions.tolist()]


def compare_move(referee, table, row, seat, mask, action):
    if referee.phase == "deal":
        game = table.batch.game(row)
        deal = game.deal
        referee.deal(deal.hands, deal.kitty, deal.dealer)
        assert game.scores == referee.scores
    assert seat == referee.seat
    assert mask == sum(map(BITS.get, referee.legal()))
    if referee.contract == "OPEN_MISERE":
        shown = open_hand(table.batch.encoding, table.step.observation[row])
        hides_own = referee.players < 4 and seat == referee.bidder  # as "tokens" does
        assert set(shown) == set(() if hides_own else referee.open_hand() or ())
    referee.apply(ACTIONS[action])


def compare_result(referee, table, row):
    assert tuple(table.step.rewards[row].tolist()) == (referee.points * 2)[: referee.players]
    assert table.step.terminated[row] == (referee.winner is not None)
    if referee.winner is not None:
        assert table.finals["match_winner"][row] == referee.winner


def refereed_hands(rules, rng, hands):
    table, done = Table(REFEREED_GAMES, rules, rng), 0
    referees = [Referee(scores, **vars(rules)) for scores in table.scores]
    try:
        while done < hands:
            masks = np.packbits(table.step.action_mask, axis=1, bitorder="little")
            masks = [int.from_bytes(mask, "little") for mask in masks.view("V10").ravel().tolist()]
            turns = zip(table.step.seat.tolist(), masks, table.choose().tolist(), strict=True)
            for row, turn in enumerate(turns):
                compare_move(referees[row], table, row, *turn)
            step = table.move()
            for row, referee in enumerate(referees):
                if referee.phase in ("deal", "over"):
                    compare_result(referee, table, row)
                    done += 1
                    if step.terminated[row] or step.truncated[row]:
                        referees[row] = Referee(**vars(rules))
    except AssertionError as error:
        error.add_note(f"The engine and the referee disagree. It has {vars(referees[row])}")
        raise
    return collections.Counter({"refereed hands": done})


@functools.cache
def prove_bounds_are_checked():
    table = Table(1, OPTION_SETS[0], random.Random(0))
    table.states["move_count"] = MAX_MOVES
    try:
        table.move()  # its one wrong write would land inside the same record
    except IndexError:
        pass
    else:
        raise AssertionError("the kernels were compiled without bounds checking")

    # Numba cannot check `write_bits`, but its offsets are constants, so one look is enough.
    table = Table(1, OPTION_SETS[0], random.Random(0))
    rows = [np.full((3, array.shape[1]), 9, np.int8) for array in table.step[:2]]
    encodings.get("cards").kernels.observe_into(
        table.states, table.step.seat, *(array[1:2] for array in rows)
    )
    assert all((array[::2] == 9).all() and array[1].max() == 1 for array in rows)


@functools.cache
def compile_for_three():
    """Now, so that it is not taken for growth in memory."""
    audited_steps(Rules(players=3), random.Random(0), 1)


def soak(seed, steps, hands, rules):
    """In a worker: what one option set reached, the worker's id, and its memory afterwards."""
    prove_bounds_are_checked()
    compile_for_three()
    rng = random.Random(f"{seed} {rules}")
    try:
        seen = audited_steps(rules, rng, steps)
        seen.update(refereed_hands(rules, rng, hands))
    except Exception as error:
        error.add_note(f"Under {rules}, with --seed {seed}")
        raise
    return seen, os.getpid(), psutil.Process().memory_info().rss


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main():
    parser = argparse.ArgumentParser("python -m tests.soak", description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=positive, default=100_000_000, help="audited, in all")
    parser.add_argument("--hands", type=positive, default=1_000_000, help="refereed, in all")
    parser.add_argument("--option-sets", type=positive, default=len(ALL_SETS))
    parser.add_argument("--players", type=int, choices=(2, 3, 4), help="all by default")
    parser.add_argument("--workers", type=positive, default=cores())
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    sets = [rules for rules in ALL_SETS if given.players in (None, rules.players)]
    chosen = random.Random(given.seed).sample(sets, min(given.option_sets, len(sets)))
    task = functools.partial(soak, given.seed, given.steps / len(chosen), given.hands / len(chosen))

    # Numba reads these when it is imported, so all the work is done in spawned processes.
    os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(ROOT / ".soak_cache"))
    seen, memory, began = collections.Counter(), collections.defaultdict(list), time.monotonic()
    with ProcessPoolExecutor(given.workers, multiprocessing.get_context("spawn")) as workers:
        for done, (reached, worker, size) in enumerate(workers.map(task, chosen), 1):
            seen.update(reached)
            memory[worker].append(size)
            if done % 32 == 0 or done in (1, len(chosen)):
                seconds = time.monotonic() - began
                print(f"{done} of {len(chosen)} option sets, {seconds:.0f} s", flush=True)

    growth = max(sizes[-1] - sizes[0] for sizes in memory.values())
    for name, number in seen.items():
        print(f"{number:>13,}  {name}")
    print(f"{growth // 1024:>13,}  KiB of growth in memory")
    if growth > MOST_GROWTH:
        raise SystemExit("FAILED: memory is not flat")
    if missed := [name for name, number in seen.items() if not number]:
        raise SystemExit(f"FAILED: never reached {', '.join(missed)}")
    print("Passed, with bounds checking on.")


if __name__ == "__main__":
    main()
