"""A hand as Trickster Cards exports it: tags in brackets, and the moves in a column for each seat.

Forums and mail rewrap text, so only the order of the tags and words counts, and not their lines.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from env500.engine.actions import FIRST_CARD, PASS
from env500.game.deal import Deal
from env500.game.game import Game
from env500.game.notation import ACTIONS, IllegalActionError, action_spelt, plain
from env500.game.rules import Rules, starting_scores
from env500.support.checks import shown

HEADING = re.compile(r"[> ]*% ?P[TB]N\b", re.IGNORECASE)
MOST_CHARACTERS = 20_000  # with any text that follows the hand

_SEATS = {4: ("South", "West", "North", "East"), 3: ("South", "West", "East")}
_SUITS = "SHDC"

# Trickster leaves out an option at its default, and its defaults are not ours.
_DEFAULTS = {
    "one_round": True,
    "misere_any_time": True,
    "open_misere_any_time": True,
    "misere_below_eights": True,
    "open_misere_value": 500,
}
# For each option, the values that we play and what each changes in `Rules`.
_OPTIONS: dict[str, dict[str, dict[str, Any]]] = {
    "variation": {"0": {}, "1": {"one_round": False}},
    "mustbidtowin": {"false": {}, "true": {"must_bid_to_win": True}},
    "whennullo": {"0": {}, "1": {"misere_any_time": False}},
    "s8overbid250nullo": {"true": {}, "false": {"misere_below_eights": False}},
    "players": {"4": {"players": 4}, "3": {"players": 3}},
    "ispartnership": {"true": {}, "false": {"players": 3}},
    "decksize": {"43": {}, "33": {"players": 3}},
    "bidafterpass": {"0": {}},
}
_NOT_RULES = ("nowatching", "nosuggestions", "reviewlastdeal")
_NOT_PLAYED = {
    "players": "with {} players",
    "decksize": "with a pack of {} cards",
    "bidafterpass": "with bidding again after a pass",
}

_QUOTES = '"\u201c\u201d\u201e'
# The older form leaves the quotes inside a value unescaped, and one tag without its bracket.
_TAG = re.compile(
    rf"\[ *(\w+)\s*[{_QUOTES}]((?:(?!\n\[).){{0,500}}?)[{_QUOTES}] *(?:\]|$|(?=\[))",
    re.DOTALL | re.MULTILINE,
)
_ACCOUNT = re.compile(rf"\([^()\n{_QUOTES}]*?\b\d+\b[^()\n{_QUOTES}]*\)?|\b\d{{5,}}\)")
_WORD = re.compile(r"(?:open\s+)?[^\s`]+", re.IGNORECASE)
_CARD = re.compile(r"JH|[SHDC](?:10|[2-9TJQKA])")
_PLAY = re.compile(rf"{_CARD.pattern}|JH:[{_SUITS}]", re.IGNORECASE)


def without_accounts(text: str) -> str:
    """A person's name is followed by their account number, in parentheses."""
    return _ACCOUNT.sub("", text)


class _Word(NamedTuple):
    line: int
    text: str


class _Tag(NamedTuple):
    line: int
    name: str
    value: str
    words: list[_Word]  # up to the next tag


class SharedHand:
    """Some numbered lines. Its faults are `ValueError`s about the line `line_number`."""

    def __init__(self, lines: dict[int, str]) -> None:
        numbers = list(lines)
        self.line_number = self._first_line = numbers[0]
        unquoted = (" ".join(line.split()).lstrip("> ") for line in lines.values())
        text = without_accounts("\n".join(unquoted))

        def line_at(place: int) -> int:
            return numbers[text.count("\n", 0, place)]

        found = list(_TAG.finditer(text))
        ends = [*(tag.start() for tag in found), len(text)][1:]
        self.tags = []
        for tag, end in zip(found, ends, strict=True):
            words = (
                _Word(line_at(w.start()), plain(w[0])) for w in _WORD.finditer(text, tag.end(), end)
            )
            visible = [word for word in words if word.text]
            self.tags.append(_Tag(line_at(tag.start()), tag[1], tag[2], visible))

    def game(self) -> Game:
        """A game of this one hand, as far as it goes."""
        for tag in self.tags[:-1]:
            self._refuse_words_after(tag)
        if (code := self._value("GameCode")) != "FIVEHUNDRED":
            raise ValueError(f"this is a hand of {shown(code.title())}, not of 500")
        options = _read_options(self._tag("GameOptionsJson").value)
        deal = self._deal()
        if options.setdefault("players", len(deal.hands)) != len(deal.hands):
            self._tag("GameOptionsJson")
            raise ValueError(
                f"the options are for {options['players']} players, but Deal has "
                f"{len(deal.hands)} hands. env500 plays four as partners, and three alone"
            )
        game = Game(Rules(**options), 0, deal, max_hands=1)
        self._auction(game)
        self._check_contract(game)
        self._kitty(game)
        self._tricks(game)
        if game.phase != "over":
            self._refuse_words_after(self.tags[-1])
        scored = Game(game.rules, 0, deal, self._scores_before(game), max_hands=1)
        for move in game.history:
            scored.play(str(move.action))
        scored.names = tuple(self._name(seat) for seat in self._seats)
        self.line_number = self._first_line
        return scored

    def _tag(self, name: str) -> _Tag:
        """An empty one, if there is none. Faults are then about its line."""
        tags = [tag for tag in self.tags if tag.name.lower() == name.lower()]
        tag = tags[-1] if tags else _Tag(self._first_line, name, "", [])
        self.line_number = tag.line
        if len(tags) > 1:
            raise ValueError(f"{name} is given twice: each hand starts with a line '% PTN'")
        return tag

    def _value(self, name: str, required: bool = True) -> str:
        value = " ".join(plain(self._tag(name).value).upper().split())
        if required and not value:
            raise ValueError(f'the hand from Trickster has no [{name} "..."]: copy all of it')
        return value

    def _refuse_words_after(self, tag: _Tag) -> None:
        if tag.words and tag.name.lower() not in ("auction", "play"):
            self.line_number, word = tag.words[0]
            raise ValueError(f'expected a tag such as [Dealer "W"], not {shown(word)}')

    def _name(self, seat: str) -> str:
        return " ".join(re.sub(r'\\(["\\])', r"\1", self._tag(seat).value).split()) or seat

    def _seat(self, letter: str) -> int:
        letters = [seat[0] for seat in self._seats]
        if letter.strip() not in letters:
            raise ValueError(f"the seats are {', '.join(letters)}, not {shown(letter)}")
        return letters.index(letter.strip())

    def _by_seat(self, first: str, clockwise: list[Any]) -> list[Any]:
        south = -self._seat(first)
        return clockwise[south:] + clockwise[:south]

    def _deal(self) -> Deal:
        first, _, rest = self._value("Deal").rpartition(":")
        if len(hands := rest.split()) not in _SEATS:
            raise ValueError(f"Deal has {len(hands)} hands, and env500 reads 3 or 4")
        self._seats = _SEATS[len(hands)]
        held = self._by_seat(first, [_hand(hand) for hand in hands])
        kitty, dealer = _cards(self._value("Undealt")), self._seat(self._value("Dealer"))
        self._tag("Deal")
        return Deal(held, kitty, dealer)

    def _rows(self, name: str) -> Iterator[dict[int, str]]:
        """Each seat's move in each row under a tag, which names the first column's seat."""
        words, players = self._tag(name).words, len(self._seats)
        first = self._seat(self._value(name)) if words else 0
        for start in range(0, len(words), players):
            self.line_number = words[start].line
            cells = enumerate(words[start : start + players], first)
            yield {seat % players: word.text for seat, word in cells if word.text != "-"}

    def _move(self, game: Game, seat: int, move: str) -> None:
        if game.seat is None:
            raise ValueError(f"{self._seats[seat]} has {move} after the end of the hand")
        if game.seat != seat:
            turn = self._seats[game.seat]
            raise ValueError(f"{self._seats[seat]} has {move}, but it is {turn}'s turn")
        try:
            game.play(move)
        except IllegalActionError as error:
            raise ValueError(f"{self._seats[seat]}: {error}") from None

    def _auction(self, game: Game) -> None:
        for seat, word in (cell for row in self._rows("Auction") for cell in row.items()):
            call = action_spelt(word, bidding=True)
            if call is None or call >= FIRST_CARD:
                if game.phase == "over":  # the rest is what was written after the hand
                    return
                raise ValueError(f"{shown(word)} is not a call. Delete any text that is no move")
            if (seat, "PASS") in game.calls:
                if call == PASS:
                    continue
                raise ValueError(f"{self._seats[seat]} bids after a pass: env500 does not play so")
            if not game.bidding:
                raise ValueError(f"{self._seats[seat]} calls after the end of the auction")
            self._move(game, seat, ACTIONS[call])

    def _check_contract(self, game: Game) -> None:
        won = None if game.bidding else game.contract
        contract = self._value("Contract", required=False).strip("-?")
        if contract and action_spelt(contract, bidding=True) != ACTIONS.index(won or "PASS"):
            result = "is not finished" if game.bidding else f"ends in {won or 'no bid'}"
            raise ValueError(f"Contract is {shown(contract)}, but the auction {result}")
        for name in ("Declarer", "CardsAdded", "CardsRemoved", "Play"):
            letter = self._value(name, required=False).partition(":")[0]
            if won and letter and (seat := self._seat(letter)) != game.bidder:
                raise ValueError(f"{name} names {self._seats[seat]}, who did not win the auction")

    def _kitty(self, game: Game) -> None:
        added = _cards(self._value("CardsAdded", required=False).rpartition(":")[2])
        if added and sorted(added) != sorted(game.deal.kitty):
            raise ValueError("CardsAdded must be the cards of Undealt, since they are the kitty")
        for card in _cards(self._value("CardsRemoved", required=False).rpartition(":")[2]):
            if game.phase != "discard":
                raise ValueError("CardsRemoved must be three cards, after an auction that is won")
            self._move(game, int(game.state["bidder"]), card)

    def _tricks(self, game: Game) -> None:
        for number, row in enumerate(self._rows("Play")):
            if others := [word for word in row.values() if not _PLAY.fullmatch(word)]:
                if game.phase == "over":  # the rest is what was written after the hand
                    return
                raise ValueError(
                    f"{shown(others[0])} is not a card, such as ST, or JH for the joker. "
                    "Delete any text that is no move"
                )
            cards = {seat: word.upper().replace("JH", "JOKER") for seat, word in row.items()}
            if cards:
                self._trick(game, number, cards)

    def _trick(self, game: Game, earlier: int, cards: dict[int, str]) -> None:
        if game.phase in ("bid", "discard"):
            missing = "the auction is not finished" if game.bidding else "CardsRemoved lacks a card"
            raise ValueError(f"cards are played, but {missing}")
        if game.seat is not None and sum(game.tricks_won) != earlier:
            raise ValueError(f"the trick before this one has no card from {self._seats[game.seat]}")
        leader = game.seat or 0
        plays = sorted(cards.items(), key=lambda play: (play[0] - leader) % game.players)
        for seat, card in plays:
            if sum(game.tricks_won) > earlier:
                raise ValueError(f"{self._seats[seat]} has {card}, but sits out the misère")
            needs_a_suit = card == "JOKER" and seat == leader == game.seat and not game.trump
            self._move(game, seat, _joker_lead(game, plays[1:]) if needs_a_suit else card)

    def _scores_before(self, game: Game) -> tuple[int, ...] | None:
        """Trickster gives the score as it stands, so with a finished hand's points in it."""
        if not (value := self._value("GameScores", required=False)):
            return None
        first, _, rest = value.rpartition(":")
        if not re.fullmatch(rf"( [-+]?[0-9]{{1,6}}){{{game.players}}}", f" {rest.strip()}"):
            raise ValueError(f"GameScores must be S: and {game.players} scores, not {shown(value)}")
        scores, sides = self._by_seat(first, [*map(int, rest.split())]), game.rules.sides
        if scores[sides:] not in ([], scores[:sides]):
            raise ValueError("GameScores gives partners different scores")
        try:
            before = [score - points for score, points in zip(scores, game.scores, strict=False)]
            return starting_scores(before, game.rules)
        except ValueError as error:
            when = "after this hand" if game.phase == "over" else "before a hand that stops early"
            raise ValueError(
                f"GameScores cannot be the score {when}, since {error}. "
                "Correct it, or delete it to start from 0"
            ) from None


def _read_options(text: str) -> dict[str, Any]:
    """The JSON is flat, and pasting garbles its quotes, so they are not read."""
    options: dict[str, Any] = dict(_DEFAULTS)
    for pair in filter(None, re.sub(rf"[\s{{}}\\{_QUOTES}]", "", plain(text)).split(",")):
        name, _, value = pair.lower().partition(":")
        if value in _OPTIONS.get(name, ()):
            options |= _OPTIONS[name][value]
        elif name in _NOT_PLAYED and value.isdecimal():
            rule = _NOT_PLAYED[name].format(value)
            raise ValueError(f"the hand was played {rule} ({pair}), which env500 does not play")
        elif name not in _NOT_RULES:
            raise ValueError(
                f"Trickster's option {shown(pair)} is unknown, so the hand's rules are in doubt"
            )
    return options


def _cards(text: str) -> list[str]:
    """In our notation, from cards with nothing between them."""
    if _CARD.sub("", text).strip():
        raise ValueError(
            f"{shown(text)} is not a row of cards such as STD6JH, where JH is the joker"
        )
    return [card.replace("JH", "JOKER").replace("10", "T") for card in _CARD.findall(text)]


def _hand(text: str) -> list[str]:
    suits = text.replace("10", "T").split(".")
    if not re.fullmatch(r"[2-9TJQKA]*(\.[2-9TJQKA]*){3}(\.H?)?", ".".join(suits)):
        raise ValueError(
            f"{shown(text)} is not a hand: spades, hearts, diamonds and clubs with dots between "
            "them, and then .H if it has the joker"
        )
    cards = [suit + rank for suit, ranks in zip(_SUITS, suits, strict=False) for rank in ranks]
    return cards + ["JOKER"] * (suits[4:] == ["H"])


def _joker_lead(game: Game, following: list[tuple[int, str]]) -> str:
    """The suit is not exported, so it is the one in which the trick's cards are legal."""
    suits = [suit for suit in _SUITS if _allows(game, f"JOKER:{suit}", following)]
    if not suits:
        raise ValueError("whichever suit the joker was led as, a card of this trick is not legal")
    if len(suits) > 1:
        raise ValueError(
            f"the cards do not settle which suit the joker was led as, {' or '.join(suits)}: "
            f"write it in place of JH, as in JH:{suits[0]}"
        )
    return f"JOKER:{suits[0]}"


def _allows(game: Game, lead: str, following: list[tuple[int, str]]) -> bool:
    trial = game.copy()
    try:
        for card in [lead, *(card for _, card in following)]:
            trial.play(card)
    except IllegalActionError:
        return False
    return True
