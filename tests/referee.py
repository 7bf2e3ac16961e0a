"""A slow, plain referee for 500, to compare the engine against.

It is written from the rules alone and imports nothing from env500. Cards and calls are strings.
"""

import functools

SUITS = ["S", "C", "D", "H"]
STRAINS = [*SUITS, "NT"]
RANKS = "456789TJQKA"
SAME_COLOUR = {"S": "C", "C": "S", "D": "H", "H": "D"}
PACK = [s + r for s in SUITS for r in RANKS if not (s in "SC" and r == "4")] + ["JOKER"]
MISERES = ["MISERE", "OPEN_MISERE"]
VALUES = {
    f"{tricks}{strain}": 40 + 100 * (tricks - 6) + 20 * place
    for tricks in range(6, 11)
    for place, strain in enumerate(STRAINS)
} | {"MISERE": 250, "OPEN_MISERE": 520}
DEFAULT_OPTIONS = {
    "misere": True,
    "misere_below_eights": False,
    "open_misere_any_time": False,
    "expose_after_first_trick": False,
    "slam": True,
    "back_door": True,
    "must_bid_to_win": False,
    "discard_tricks": 0,
}


def card_of(play):
    """The card that leaves the hand: "JOKER:H" is the joker."""
    return play.split(":")[0]


@functools.cache
def trumps_of(contract):
    """The trump cards, best first."""
    if contract is None or contract in MISERES or contract.endswith("NT"):
        return ()
    suit = contract[-1]
    plain = [suit + rank for rank in "AKQT987654" if suit + rank in PACK]
    return ("JOKER", suit + "J", SAME_COLOUR[suit] + "J", *plain)


@functools.cache
def suits_in(contract):
    """Each card's suit. Without trumps the joker has none."""
    suits = {card: None if card == "JOKER" else card[0] for card in PACK}
    for card in trumps_of(contract):
        suits[card] = contract[-1]
    return suits


class Referee:
    """One match. Call `deal` at the start and whenever the phase is "deal"."""

    def __init__(self, scores=(0, 0), **options):
        assert set(options) <= set(DEFAULT_OPTIONS)
        self.options = DEFAULT_OPTIONS | options
        self.scores = tuple(scores)
        self.winner = None
        self.points = None
        self.dealer = None
        self.phase = "deal"

    def deal(self, hands, kitty, dealer):
        assert self.phase == "deal"
        assert self.dealer is None or dealer == (self.dealer + 1) % 4
        assert [len(hand) for hand in hands] == [10] * 4
        assert sorted([card for hand in hands for card in hand] + list(kitty)) == sorted(PACK)
        self.hands = [list(hand) for hand in hands]
        self.kitty = list(kitty)
        self.dealer = dealer
        self.calls = []  # (seat, call)
        self.contract = None  # the standing bid, while the auction lasts
        self.bidder = None
        self.discards = []
        self.trick = []  # (seat, play)
        self.plays = []  # (seat, play), for the whole hand
        self.voids = [set() for _ in range(4)]
        self.tricks = [0, 0, 0, 0]
        self.phase = "bid"
        self.seat = (dealer + 1) % 4

    def legal(self):
        if self.phase == "bid":
            return ["PASS"] + [bid for bid in VALUES if self.may_bid(bid)]
        if self.phase == "discard":
            return list(self.hands[self.seat])
        if self.phase == "play":
            return self.legal_plays()
        return []

    def act(self, action):
        assert action in self.legal(), action
        self.apply(action)

    def apply(self, action):
        """Make a move that is known to be legal."""
        {"bid": self.call, "discard": self.discard, "play": self.play}[self.phase](action)

    # The auction

    def standing(self, bid):
        if bid is None:
            return 0
        if bid == "MISERE" and self.options["misere_below_eights"]:
            return (VALUES["7NT"] + VALUES["8S"]) / 2
        return VALUES[bid]

    def may_bid(self, bid):
        if bid in MISERES:
            if not self.options["misere"]:
                return False
            excused = bid == "OPEN_MISERE" and self.options["open_misere_any_time"]
            if not excused and self.standing(self.contract) < VALUES["7S"]:
                return False
        return self.standing(bid) > self.standing(self.contract)

    def passed(self):
        return [seat for seat, call in self.calls if call == "PASS"]

    def call(self, call):
        self.calls.append((self.seat, call))
        if call != "PASS":
            self.contract, self.bidder = call, self.seat
        if len(self.passed()) == 4:
            self.points = (0, 0)
            self.phase = "deal"
        elif len(self.passed()) == 3 and self.contract:
            self.hands[self.bidder] += self.kitty
            self.phase, self.seat = "discard", self.bidder
        else:
            self.move_on(skip=self.passed())

    def move_on(self, skip):
        self.seat = (self.seat + 1) % 4
        while self.seat in skip:
            self.seat = (self.seat + 1) % 4

    def discard(self, card):
        self.hands[self.seat].remove(card)
        self.discards.append(card)
        if len(self.discards) == 3:
            self.phase = "play"

    # The play

    def trumps(self):
        """The trump cards, best first; none before the auction is over."""
        return trumps_of(None if self.phase == "bid" else self.contract)

    def suit_of(self, card):
        return suits_in(None if self.phase == "bid" else self.contract)[card]

    def suit_led(self):
        lead = self.trick[0][1]
        return lead[-1] if ":" in lead else self.suit_of(lead)

    def sitting_out(self):
        return [(self.bidder + 2) % 4] if self.contract in MISERES else []

    def legal_plays(self):
        hand = self.hands[self.seat]
        if self.trick:
            suits, led = suits_in(self.contract), self.suit_led()
            return [card for card in hand if suits[card] == led] or list(hand)
        if "JOKER" in hand and not self.trumps():
            return [card for card in hand if card != "JOKER"] + [f"JOKER:{s}" for s in SUITS]
        return list(hand)

    def power(self, play):
        """How strongly a card bids for the trick on the table."""
        card = card_of(play)
        if card == "JOKER":
            return 1000
        if card in self.trumps():
            return 100 - self.trumps().index(card)
        if self.trick and card[0] != self.suit_led():
            return -1
        return RANKS.index(card[1])

    def play(self, play):
        if self.trick and self.suit_of(play) != self.suit_led():
            self.voids[self.seat].add(self.suit_led())
        self.hands[self.seat].remove(card_of(play))
        self.trick.append((self.seat, play))
        self.plays.append((self.seat, play))
        if len(self.trick) < 4 - len(self.sitting_out()):
            self.move_on(skip=self.sitting_out())
            return
        self.seat = max(self.trick, key=lambda entry: self.power(entry[1]))[0]
        self.tricks[self.seat] += 1
        self.trick = []
        if sum(self.tricks) == 10 or (self.contract in MISERES and self.seat == self.bidder):
            self.score()

    def open_hand(self):
        """The bidder's cards if everybody may see them, else None."""
        if self.phase != "play" or self.contract != "OPEN_MISERE":
            return None
        needed = 3 if self.options["expose_after_first_trick"] else 1
        return self.hands[self.bidder] if len(self.plays) >= needed else None

    # The score

    def score(self):
        us, them = self.bidder % 2, 1 - self.bidder % 2
        taken = self.tricks[us] + self.tricks[us + 2]
        value = VALUES[self.contract]
        points = [0, 0]
        if self.contract in MISERES:
            self.made = taken == 0
        else:
            promised = int(self.contract.rstrip("SCDHNT"))
            self.made = taken + self.options["discard_tricks"] >= promised
            points[them] = 10 * (10 - taken)
            if taken == 10 and self.options["slam"]:
                value = max(value, 250)
        points[us] = value if self.made else -value
        self.points = tuple(points)
        self.scores = (self.scores[0] + points[0], self.scores[1] + points[1])
        self.winner = self.match_winner(us, them)
        self.phase = "deal" if self.winner is None else "over"

    def match_winner(self, bidders, defenders):
        if self.options["must_bid_to_win"]:
            eligible = [bidders] if self.made else []
        else:
            eligible = [bidders, defenders]
        for team in eligible:
            if self.scores[team] >= 500:
                return team
        if self.options["back_door"]:
            for team in (bidders, defenders):
                if self.scores[team] <= -500:
                    return 1 - team
        return None
