"""Random hands in Trickster's layout. The referee plays them, so nothing here comes from env500."""

import dataclasses
import json
import random

from tests.referee import MISERES, SUITS, Referee

SEATS = {4: ["South", "West", "North", "East"], 3: ["South", "West", "East"]}
SYMBOLS = str.maketrans("SCDH", "♠♣♦♥")


@dataclasses.dataclass
class Export:
    text: str
    referee: Referee
    hands: list[list[str]]
    scores_before: tuple[int, ...]
    moves: list[tuple[int, str]]
    names: tuple[str, ...]
    joker_in_doubt: bool


def card_text(card):
    return "JH" if card.startswith("JOKER") else card


def call_text(call, australian):
    misere = "Misère" if australian else "Nullo"
    words = {"PASS": "Pass", "MISERE": misere, "OPEN_MISERE": f"Open {misere}"}
    return words.get(call, call.translate(SYMBOLS))


def hand_text(hand):
    suits = ["".join(r for r in "AKQJT987654" if suit + r in hand) for suit in "SHDC"]
    return ".".join(suits + ["H"] * ("JOKER" in hand))


def random_options(rng):
    """As Trickster names them, and as the referee does."""
    choices = {"variation": 1, "mustBidToWin": True, "whenNullo": 1, "S8Overbid250Nullo": False}
    theirs = {name: value for name, value in choices.items() if rng.random() < 0.6}
    ours = {
        "players": rng.choice([3, 4]),
        "one_round": "variation" not in theirs,
        "must_bid_to_win": "mustBidToWin" in theirs,
        "misere_any_time": "whenNullo" not in theirs,
        "misere_below_eights": "S8Overbid250Nullo" not in theirs,
        "open_misere_any_time": True,
        "open_misere_value": 500,
    }
    return theirs | {"noWatching": True}, ours


def random_move(referee, rng):
    legal = referee.legal()
    if referee.phase != "bid":
        return rng.choice(legal)
    if rng.random() < 0.6:
        return "PASS"
    return rng.choice(legal[:11] + legal[-2:] if rng.random() < 0.7 else legal)


def joker_in_doubt(hands, trick):
    """Whether the others' cards would do for more than one suit. `hands` are before the trick."""
    if not trick[0][1].startswith("JOKER:"):
        return False

    def follows(seat, card, suit):
        return card[0] == suit or all(held[0] != suit for held in hands[seat])

    return sum(all(follows(*play, suit) for play in trick[1:]) for suit in SUITS) > 1


def auction_rows(referee, australian):
    players, cells = referee.players, []
    for seat, call in referee.calls:
        while (referee.dealer + 1 + len(cells)) % players != seat:
            cells.append("-")
        cells.append(call_text(call, australian))
    return [" ".join(cells[start : start + players]) for start in range(0, len(cells), players)]


def export(seed):
    rng = random.Random(seed)
    theirs, ours = random_options(rng)
    players = ours["players"]
    before = tuple(rng.randrange(-490, 500, 10) for _ in range(3 if players == 3 else 2))
    referee = Referee(before, **ours)
    pack = rng.sample(referee.pack, len(referee.pack))
    hands, kitty = [pack[10 * seat : 10 * seat + 10] for seat in range(players)], pack[-3:]
    referee.deal(hands, kitty, rng.randrange(players))
    moves, tricks = [], []
    for _ in range(rng.randrange(45) if rng.random() < 0.3 else 100):
        if not referee.legal():
            break
        if referee.phase == "play" and not referee.trick:
            tricks.append(([list(hand) for hand in referee.hands], []))
        moves.append((referee.seat, random_move(referee, rng)))
        if referee.phase == "play":
            tricks[-1][1].append(moves[-1])
        referee.act(moves[-1][1])

    def letter(seat):
        return SEATS[players][seat % players][0]

    def clockwise(first):
        return [(first + step) % players for step in range(players)]

    is_old, australian, first = rng.random() < 0.5, "variation" in theirs, rng.randrange(players)
    options = json.dumps(theirs, separators=(",", ":"))
    escaped = options if is_old else options.replace('"', '\\"')
    scores = " ".join(str(referee.scores[seat % referee.sides]) for seat in range(players))
    names = ("Zoë", "Al (Auto)", "Noor 2", "Di (Auto)")[:players]
    accounts = (" (9081726)", "", " (9081727 Dis)", "")
    lines = [
        f"% {'PBN' if is_old else 'PTN'} ---------------------------",
        '[Event "Friday night: 500, with misère after 7 and a long name for mail to wrap"]',
        f'[LocalDateTime "1/2/2025 3:04 PM PST"{"" if is_old else "]"}',
        '[GameCode "FiveHundred"]',
        f'[GameOptionsJson "{escaped}"]',
        f'[GameScores "S:{scores}"]',
        *(f'[{SEATS[players][seat]} "{names[seat]}{accounts[seat]}"]' for seat in clockwise(1)),
        f'[Dealer "{letter(referee.dealer)}"]',
        f'[Deal "{letter(first)}:{" ".join(hand_text(hands[s]) for s in clockwise(first))}"]',
        f'[Undealt "{"".join(map(card_text, kitty))}"]',
    ]
    bidder = None if referee.phase == "bid" else referee.bidder
    if bidder is not None:
        lines.append(f'[Declarer "{letter(bidder)}"]')
        lines.append(f'[Contract "{call_text(referee.contract, australian)}"]')
    lines += [f'[Auction "{letter(referee.dealer + 1)}"]', *auction_rows(referee, australian)]
    if bidder is not None:
        for tag, cards in (("CardsAdded", kitty[::-1]), ("CardsRemoved", referee.discards)):
            lines.append(f'[{tag} "{letter(bidder)}:{"".join(map(card_text, cards))}"]')
        lines.append(f'[Play "{letter(bidder)}"]')
    for _, trick in tricks:
        lines.append(" ".join(card_text(dict(trick).get(s, "-")) for s in clockwise(bidder)))
    in_doubt = any(joker_in_doubt(*trick) for trick in tricks)
    return Export("\n".join(lines) + "\n", referee, hands, before, moves, names, in_doubt)


def kinds(hand):
    """What sort of hand it is, to show that a sample has every sort."""
    referee = hand.referee
    is_over = referee.points is not None
    contract = referee.contract if is_over else f"stops in {referee.phase}"
    led = any(":" in move for _, move in hand.moves)
    found = {(referee.players, contract), (hand.text[:5], contract in MISERES)}
    return found | {("joker led", led), ("match won", referee.winner is not None)}
