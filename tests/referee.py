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
ORIGINAL_VALUES = {
    f"{tricks}{strain}": at_six * (tricks - 5)
    for tricks in range(6, 11)
    for strain, at_six in zip(STRAINS, (40, 60, 80, 100, 120), strict=True)
} | {"MISERE": 250, "OPEN_MISERE": 520}
SHORT_PACK = [card for card in PACK if card[1] not in "456"]
SMALL_GAMES = {  # by the number of players: the pack, and the bids
    2: ("JOKER SJ CJ SA CA", "9S 9C 10C 10H"),
    4: ("JOKER HJ DJ HA HK DA SJ SA SK", "9S 9H 10S 10H"),
}
DEFAULT_OPTIONS = {
    "misere": True,
    "misere_below_eights": False,
    "open_misere_any_time": False,
    "expose_after_first_trick": False,
    "slam": True,
    "back_door": True,
    "must_bid_to_win": False,
    "discard_tricks": 0,
    "players": 4,
    "chart": "avondale",
    "one_round": False,
    "misere_any_time": False,
    "open_misere": True,
    "open_misere_value": 520,
    "defenders_cap": 0,
    "pack": "full",
    "inkles": False,
    "winner_may_raise": False,
    "strict_joker": False,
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

    def __init__(self, scores=None, **options):
        assert set(options) <= set(DEFAULT_OPTIONS)
        self.options = DEFAULT_OPTIONS | options
        self.players = self.options["players"]
        self.sides = 3 if self.players == 3 else 2
        self.pack = PACK if self.players == 4 else SHORT_PACK
        self.bids, self.hand_size, self.kitty_size = list(VALUES), 10, 3
        if self.options["pack"] == "tiny":
            self.pack, bids = (names.split() for names in SMALL_GAMES[self.players])
            self.bids, self.hand_size, self.kitty_size = bids + MISERES, 2, 1
        chart = VALUES if self.options["chart"] == "avondale" else ORIGINAL_VALUES
        self.values = chart | {"OPEN_MISERE": self.options["open_misere_value"]}
        self.scores = tuple(scores or [0] * self.sides)
        self.winner = None
        self.points = None
        self.dealer = None
        self.phase = "deal"

    def deal(self, hands, kitty, dealer):
        assert self.phase == "deal"
        assert self.dealer is None or dealer == (self.dealer + 1) % self.players
        assert [len(hand) for hand in hands] == [self.hand_size] * self.players
        assert sorted([card for hand in hands for card in hand] + list(kitty)) == sorted(self.pack)
        self.hands = [list(hand) for hand in hands]
        self.kitty = list(kitty)
        self.dealer = dealer
        self.calls = []  # (seat, call)
        self.contract = None  # the standing bid, while the auction lasts
        self.bidder = None
        self.extra_call = False  # the auction is won, and the winner may raise
        self.discards = []
        self.trick = []  # (seat, play)
        self.plays = []  # (seat, play), for the whole hand
        self.suits_led = set()
        self.voids = [set() for _ in range(self.players)]
        self.tricks = [0] * self.players
        self.takers = []  # of each trick
        self.phase = "bid"
        self.seat = (dealer + 1) % self.players

    def legal(self):
        if self.phase == "bid":
            return ["PASS"] + [bid for bid in self.bids if self.may_bid(bid)]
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
            return 230
        if bid == "OPEN_MISERE" and self.values[bid] == 500:
            return 490
        return self.values[bid]

    def may_bid(self, bid):
        if bid in MISERES:
            if not self.options["misere"]:
                return False
            if bid == "OPEN_MISERE" and not self.options["open_misere"]:
                return False
            excused = self.options["misere_any_time" if bid == "MISERE" else "open_misere_any_time"]
            seven_bid = self.contract is not None and not self.contract.startswith("6")
            if not excused and not seven_bid:
                return False
        if self.options["inkles"] and bid.startswith("6") and len(self.calls) >= 2:
            return False
        return self.standing(bid) > self.standing(self.contract)

    def passed(self):
        return [seat for seat, call in self.calls if call == "PASS"]

    def call(self, call):
        self.calls.append((self.seat, call))
        if call != "PASS":
            self.contract, self.bidder = call, self.seat
        if self.options["one_round"]:
            won = len(self.calls) == self.players
        else:
            won = len(self.passed()) == self.players - 1
        if self.extra_call:
            self.end_auction()
        elif len(self.passed()) == self.players:
            self.throw_in()
        elif not (won and self.contract):
            self.move_on(skip=self.passed())
        elif self.options["winner_may_raise"] and any(map(self.may_bid, self.bids)):
            self.extra_call, self.seat = True, self.bidder
        else:
            self.end_auction()

    def end_auction(self):
        if self.options["inkles"] and self.contract.startswith("6"):
            self.throw_in()
        else:
            self.hands[self.bidder] += self.kitty
            self.phase, self.seat = "discard", self.bidder

    def throw_in(self):
        self.contract = self.bidder = None
        self.points = (0,) * self.sides
        self.phase = "deal"

    def move_on(self, skip):
        self.seat = (self.seat + 1) % self.players
        while self.seat in skip:
            self.seat = (self.seat + 1) % self.players

    def discard(self, card):
        self.hands[self.seat].remove(card)
        self.discards.append(card)
        if len(self.discards) == self.kitty_size:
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
        return [(self.bidder + 2) % 4] if self.contract in MISERES and self.players == 4 else []

    def legal_plays(self):
        hand = self.hands[self.seat]
        strict = self.options["strict_joker"]
        if self.trick:
            suits, led = suits_in(self.contract), self.suit_led()
            forced = strict and self.contract in MISERES and "JOKER" in hand
            when_void = ["JOKER"] if forced else list(hand)
            return [card for card in hand if suits[card] == led] or when_void
        if "JOKER" in hand and not self.trumps():
            last_trick = sum(self.tricks) == self.hand_size - 1
            named = [s for s in SUITS if not strict or last_trick or s not in self.suits_led]
            return [card for card in hand if card != "JOKER"] + [f"JOKER:{s}" for s in named]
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
        self.suits_led.add(self.suit_led())
        if len(self.trick) < self.players - len(self.sitting_out()):
            self.move_on(skip=self.sitting_out())
            return
        self.seat = max(self.trick, key=lambda entry: self.power(entry[1]))[0]
        self.tricks[self.seat] += 1
        self.takers.append(self.seat)
        self.trick = []
        misere_is_lost = self.contract in MISERES and self.seat == self.bidder
        if sum(self.tricks) == self.hand_size or misere_is_lost:
            self.score()

    def open_hand(self):
        """The bidder's cards if everybody may see them, else None."""
        if self.phase != "play" or self.contract != "OPEN_MISERE":
            return None
        needed = min(3, self.players) if self.options["expose_after_first_trick"] else 1
        return self.hands[self.bidder] if len(self.plays) >= needed else None

    # The score

    def score(self):
        """Count the defenders' points up trick by trick, as a scorer at the table would."""
        us = self.bidder % self.sides
        taken = sum(self.tricks[us :: self.sides])
        value = self.values[self.contract]
        scores, home = list(self.scores), []  # the defenders who reached 500, in order
        if self.contract in MISERES:
            self.made = taken == 0
        else:
            may_lose = 10 - int(self.contract.rstrip("SCDHNT"))
            self.made = self.hand_size - taken <= may_lose + self.options["discard_tricks"]
            if taken == self.hand_size and self.options["slam"]:
                value = max(value, 250)
            cap = self.options["defenders_cap"]
            for side in (taker % self.sides for taker in self.takers):
                if side != us and (not cap or scores[side] + 10 <= cap):
                    scores[side] += 10
                    home += [side] * (scores[side] >= 500)
        scores[us] += value if self.made else -value
        self.points = tuple(new - old for new, old in zip(scores, self.scores, strict=True))
        self.scores = tuple(scores)
        self.winner = self.match_winner(us, home)
        self.phase = "deal" if self.winner is None else "over"

    def match_winner(self, us, home):
        must_bid = self.options["must_bid_to_win"]
        if self.scores[us] >= 500 and (self.made or not must_bid):
            return us
        if home and not must_bid:
            return home[0]
        if self.options["back_door"] and self.scores[us] <= -500:
            from_the_left = [(us + steps) % self.sides for steps in range(1, self.sides)]
            return max(from_the_left, key=lambda side: self.scores[side])
        return None
