"""Shared by the tests: arranged deals, steered random play, and redealing what a seat cannot see.

Uniform random play bids ten of something in almost every hand, so `Steering` picks a plan for
each auction and decides which side the card play should favour.
"""

import copy
import itertools
import os
import pickle
import random
import shutil
from pathlib import Path

from env500 import ACTIONS, Deal, Game, Rules
from env500.engine.deal import place_deals
from env500.game.deal import pack_deals
from env500.game.rules import PRESETS
from tests.referee import (
    DEFAULT_OPTIONS,
    MISERES,
    PACK,
    SHORT_PACK,
    STRAINS,
    SUITS,
    VALUES,
    Referee,
    card_of,
)

CHOICES = {name: (False, True) for name, usual in DEFAULT_OPTIONS.items() if type(usual) is bool}
CHOICES |= {"discard_tricks": (0, 1, 2, 3), "players": (4, 3), "chart": ("avondale", "original")}
CHOICES |= {"open_misere_value": (520, 500), "defenders_cap": (0, 490, 450, 10)}
# Those are the full game's. The small games, here with their players, allow only some of them.
SMALL = {"tiny": 2, "tiny_teams": 4}


def random_rules(rng, players=4, pack="full"):
    options = {name: rng.choice(values) for name, values in CHOICES.items()}
    # Misères need both of their flags, and would otherwise be rare.
    options |= dict.fromkeys(["misere", "open_misere"] * (rng.random() < 0.4), True)
    if pack == "tiny":
        options["discard_tricks"] //= 3  # with one discard, a nine cannot fail
        options["inkles"] = False
    return Rules(**options | {"players": players, "pack": pack})


def _option_sets():
    """Every pair of values with the other options at their defaults, then seeded random sets."""
    settings = [{name: value} for name, values in CHOICES.items() for value in values]
    pairs = [Rules(**one | other) for one, other in itertools.combinations(settings, 2)]
    rng = random.Random(500)
    drawn = [random_rules(rng, players) for _ in range(200) for players in (4, 3)]
    presets = [rules for rules in PRESETS.values() if not rules.is_small]
    return list(dict.fromkeys([Rules(), *pairs, *presets, *drawn]))


def _small_option_sets():
    rng = random.Random(500)
    drawn = [random_rules(rng, players, "tiny") for _ in range(100) for players in SMALL.values()]
    return list(dict.fromkeys([*map(PRESETS.get, SMALL), *drawn]))


OPTION_SETS = _option_sets()
SMALL_OPTION_SETS = _small_option_sets()
FOR_FOUR = [rules for rules in OPTION_SETS if rules.players == 4]
FOR_THREE = [rules for rules in OPTION_SETS if rules.players == 3]
ROOT = Path(__file__).parents[1]


def copy_sources(folder, *names):
    """Copy parts of the repository into `folder`, without anything compiled."""
    for name in names:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))


def variables_for(folder, **extra):
    """For a process that imports from `folder`, whatever cache this one was told to use."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "ENV500_"))}
    return inherited | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"} | extra


def random_scores(rng, sides=2):
    """Starting scores, mostly within a hand of either end of the match."""
    return tuple(
        rng.choice((rng.randrange(400, 500, 10), -rng.randrange(300, 500, 10), 490, 0))
        for _ in range(sides)
    )


def make_deal(seat0="", seat1="", seat2="", seat3="", kitty="", dealer=3, seed=0):
    """A deal with the named cards in place, as in `make_deal("JOKER HJ", kitty="S5")`."""
    piles = [pile.split() for pile in (seat0, seat1, seat2, seat3, kitty)]
    rest = [card for card in PACK if all(card not in pile for pile in piles)]
    random.Random(seed).shuffle(rest)
    for pile, size in zip(piles, (10, 10, 10, 10, 3), strict=True):
        pile += [rest.pop() for _ in range(size - len(pile))]
    return Deal(piles[:4], piles[4], dealer)


def deal_for_three(seat0="", seat1="", seat2="", kitty="", dealer=2, seed=0):
    piles = [pile.split() for pile in (seat0, seat1, seat2, kitty)]
    rest = [card for card in SHORT_PACK if all(card not in pile for pile in piles)]
    random.Random(seed).shuffle(rest)
    for pile, size in zip(piles, (10, 10, 10, 3), strict=True):
        pile += [rest.pop() for _ in range(size - len(pile))]
    return Deal(piles[:3], piles[3], dealer)


def play(game, moves):
    """Make the moves of a string such as "7H PASS PASS PASS"."""
    for move in moves.split():
        game.play(move)
    return game


def legal(game):
    """The names of the legal actions of a game or a view."""
    return {ACTIONS[action] for action in game.legal_actions()}


def auction_for(contract):
    """Calls by which the first seat to speak wins `contract`."""
    if contract in MISERES:
        return f"6S 7S PASS PASS {contract} PASS"
    return f"{contract} PASS PASS PASS"


def in_play(contract, deal=None, **arguments):
    """A game in which the seat after the dealer has won `contract` and put the kitty back."""
    deal = deal or make_deal()
    game = Game(deal=deal, **({"seed": 0} | arguments))
    return play(game, f"{auction_for(contract)} {' '.join(deal.kitty)}")


def referee_for(game):
    """A referee that has followed the current hand of an unfinished game."""
    referee = Referee(game.scores, **vars(game.rules))
    referee.deal(game.deal.hands, game.deal.kitty, game.dealer)
    for move in game.history:
        referee.act(move.action)
    return referee


class Steering:
    """Random legal moves that reach every kind of hand."""

    PLANS = ("throw in", "cheap", "cheap", "cheap", "MISERE", "OPEN_MISERE", "climb", "wild")

    def __init__(self, rng):
        self.rng = rng

    def choose(self, referee):
        """The name of an action for the referee's seat to act."""
        if not referee.calls:
            self.plan = self.rng.choice(self.PLANS)
            self.favours_bidder = self.rng.random() < 0.6
        choices = referee.legal()
        if referee.phase == "bid":
            return self.call(referee, choices)
        if not self.favours_bidder:
            return self.rng.choice(choices)
        misere = referee.contract in MISERES
        if referee.phase == "discard":
            return (max if misere else min)(choices, key=referee.power)
        wants_tricks = ((referee.seat - referee.bidder) % referee.sides == 0) != misere
        return self.card(referee, choices, wants_tricks)

    def call(self, referee, choices):
        bids = sorted(choices[1:], key=VALUES.get)
        if self.plan == "wild":
            return self.rng.choice(choices)
        if self.plan == "throw in" or not bids:
            return "PASS"
        if self.plan == "climb":
            return self.rng.choice(["PASS", *bids[:3]])
        if self.plan in choices:
            return self.plan
        if referee.extra_call and self.rng.random() < 0.5:
            return self.rng.choice(bids[:5])
        if referee.contract or self.rng.random() < 0.3:
            return "PASS"
        if referee.hand_size < 10:
            return self.rng.choice([bid for bid in bids if bid not in MISERES])
        if self.plan in MISERES:
            return "7" + self.rng.choice(STRAINS)
        printed = [card[0] for card in referee.hands[referee.seat]]
        strain = "NT" if self.rng.random() < 0.2 else max(SUITS, key=printed.count)
        bid = self.rng.choice("6678") + strain
        return bid if bid in choices else "7" + strain

    def card(self, referee, choices, wants_tricks):
        def height(play):
            return PACK.index(card_of(play)) if "JOKER" in play else "456789TJQKA".index(play[1])

        if not referee.trick:
            return (max if wants_tricks else min)(choices, key=referee.power)
        best = max(referee.power(play) for _, play in referee.trick)
        losers = [card for card in choices if referee.power(card) < best]
        if wants_tricks:
            winners = [card for card in choices if card not in losers]
            return max(winners, key=referee.power) if winners else min(losers, key=height)
        if losers:
            return max(losers, key=lambda card: (referee.power(card), height(card)))
        return min(choices, key=referee.power)


def steered_moves(game, seed):
    """Play `game` to its end, yielding (referee, action name) before each move is made.

    Give the game a `max_hands`. The referee is one object that follows the whole match.
    """
    steering = Steering(random.Random(seed))
    referee = Referee(game.scores, **vars(game.rules))
    while game.phase != "over":
        if referee.phase == "deal":
            deal = game.deal
            referee.deal(deal.hands, deal.kitty, deal.dealer)
        action = steering.choose(referee)
        yield referee, action
        game.play(ACTIONS.index(action))
        referee.act(action)


def mixed_positions(seed, count, every=5):
    """Half with four players, and half with three."""
    return [game for n in (4, 3) for game in steered_positions(seed, count // 2, every, n)]


def steered_positions(seed, count, every=5, players=4, pack="full"):
    """`count` unfinished games under random rules and scores, about `every` moves apart."""
    rng = random.Random(seed)
    positions = []
    while len(positions) < count:
        rules = random_rules(rng, players, pack)
        game = Game(rules, rng.getrandbits(32), scores=random_scores(rng, rules.sides), max_hands=2)
        for _ in steered_moves(game, rng.getrandbits(32)):
            if rng.randrange(every) == 0:
                positions.append(game.copy())
    return positions[:count]


def redeal_unseen(game, seat, rng):
    """A twin of an unfinished game, with the cards that `seat` cannot see dealt afresh.

    Every move so far, hidden discards aside, is made again, so shown voids still hold.
    """
    referee = referee_for(game)
    bidder = None if referee.phase == "bid" else referee.bidder
    seen = {seat, bidder} if referee.open_hand() is not None else {seat}
    # A void of no suit, None, bars the joker.
    lacks_joker = referee.options["strict_joker"] and referee.contract in MISERES
    lacks = [voids | {None} if voids and lacks_joker else voids for voids in referee.voids]
    piles = [(referee.hands[s], lacks[s]) for s in range(referee.players) if s not in seen]
    if bidder != seat:
        piles.append((referee.kitty if bidder is None else referee.discards, set()))
    slots = [(cards, place, voids) for cards, voids in piles for place in range(len(cards))]
    for _ in range(4 * len(slots)):
        (one, i, one_voids), (other, j, other_voids) = rng.choice(slots), rng.choice(slots)
        suits = referee.suit_of(one[i]), referee.suit_of(other[j])
        if suits[0] not in other_voids and suits[1] not in one_voids:
            one[i], other[j] = other[j], one[i]

    hands, kitty = referee.hands, referee.kitty
    for player, action in referee.plays:
        hands[player].append(card_of(action))
    if bidder is not None:
        held = hands[bidder] + referee.discards
        kitty = kitty if bidder == seat else rng.sample(held, referee.kitty_size)
        hands[bidder] = [card for card in held if card not in kitty]

    twin = game.copy()
    place_deals(twin.states, *pack_deals([Deal(hands, kitty, game.dealer)], game.rules))
    calls, plays = ([action for _, action in moves] for moves in (referee.calls, referee.plays))
    for action in calls + referee.discards + plays:
        twin.play(ACTIONS.index(action))
    return twin


def play_out(game):
    """Finish the current hand with the first legal action each time."""
    finished = len(game.results)
    while len(game.results) == finished:
        game.play(game.legal_actions()[0])
    return game


def finished_hand(contract, tricks, bidder=0, **arguments):
    """A game after one hand of hearts or no-trump in which `bidder`'s team took `tricks`.

    The bidder cashes that many hearts, then loses a spade to a defender who has all the clubs.
    """
    hearts = ["HA", "HK", "HQ", "HT", "H9", "H8", "H7", "H6", "H5", "H4"]
    spades = ["S5", "S6", "S7", "S8", "S9", "ST", "SJ", "SQ", "SK"]
    clubs = ["CA", "CK", "CQ", "CJ", "CT", "C9", "C8", "C7", "C6"]
    if not 5 <= tricks <= 10:
        raise ValueError("this deal gives the bidder 5 to 10 tricks")
    piles = [""] * 4
    piles[bidder] = " ".join(hearts[:tricks] + spades[: 10 - tricks])
    piles[(bidder + 1) % 4] = " ".join([*clubs, "SA"])
    piles[(bidder + 2) % 4] = " ".join(hearts[tricks:])
    game = in_play(contract, make_deal(*piles, "JOKER HJ DJ", (bidder + 3) % 4), **arguments)
    keepers = [*hearts, "SA", *clubs]
    while not game.results:
        ranked = sorted(legal(game), key=[*keepers, *PACK].index)
        if game.seat == bidder or (game.seat == (bidder + 1) % 4 and not game.trick):
            game.play(ranked[0])
        else:
            spent = [card for card in ranked if card[0] == "H"]
            game.play(spent[-1] if spent else ranked[-1])
    assert game.results[-1].tricks == tricks
    return game


def _through_read_only_memory(thing):
    """As an object store hands it to another process."""
    buffers = []
    pickled = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
    assert buffers
    return pickle.loads(pickled, buffers=[buffer.raw().toreadonly() for buffer in buffers])


DUPLICATORS = [
    copy.copy,
    copy.deepcopy,
    lambda thing: pickle.loads(pickle.dumps(thing)),
    _through_read_only_memory,
]
