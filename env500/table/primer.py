"""The rules in force, in a few sentences for someone who is new to the game."""

from env500.engine.seats import SEATS
from env500.game.rules import Rules


def primer(rules: Rules) -> dict[str, list[str]]:
    """Sentences by heading."""
    sections = {
        "The aim": _aim(rules),
        "The auction": _auction(rules),
        "The play": _play(),
        "Misère": _misere(rules) if rules.misere else [],
        "Scoring": _scoring(rules),
    }
    return {heading: sentences for heading, sentences in sections.items() if sentences}


def _aim(rules: Rules) -> list[str]:
    four = "You and the partner opposite play against the other two, with 43 cards."
    three = "Each of the three plays alone, with 33 cards, and two defend against the bidder."
    return [
        four if rules.players == SEATS else three,
        "Each player is dealt ten cards, and three lie face down as the kitty.",
        "The first side to reach 500 points wins the match.",
        *["It must get there on a hand whose contract it made."] * rules.must_bid_to_win,
        *["A side that falls to -500 loses, which is called going out the back door."]
        * rules.back_door,
    ]


def _auction(rules: Rules) -> list[str]:
    once = "Each player calls only once."
    until_out = "Once you pass you are out, and the auction ends when only one bidder is left."
    return [
        "A bid such as 7♥ promises seven of the ten tricks, with hearts as trumps.",
        "NT means no trumps. Each bid must outrank the last. Its button shows its value.",
        once if rules.one_round else until_out,
        "The highest bid is the contract. Its bidder takes the kitty and discards any three cards.",
        "If everyone passes, the hand is thrown in.",
    ]


def _play() -> list[str]:
    return [
        "The bidder leads first, and the winner of each trick leads to the next.",
        "You must follow the suit led if you can. If you cannot, you may play any card.",
        "The highest trump wins the trick, or else the highest card of the suit led.",
        "The top trumps are the joker, the jack of trumps (the right bower), and the other jack of "
        "the same colour (the left bower). The ace comes next.",
        "The left bower counts as a trump, and not as a card of its printed suit.",
        "Without trumps the joker wins any trick, but you may play it only when you cannot follow "
        "suit, or when you lead it and name a suit.",
    ]


def _misere(rules: Rules) -> list[str]:
    shown = "the first trick" if rules.expose_after_first_trick else "the opening lead"
    sentences = ["Misère is a bid to lose every trick, with no trumps."]
    if rules.players == SEATS:
        sentences.append("The bidder's partner sits the hand out.")
    if not rules.misere_any_time:
        sentences.append("It can be bid only after a bid of seven or more.")
    if rules.open_misere:
        sentences.append(f"In open misère the bidder's cards go face up after {shown}.")
        when = "at any time" if rules.open_misere_any_time else "only after a bid of seven or more"
        sentences.append(f"That can be bid {when}.")
    return sentences


def _scoring(rules: Rules) -> list[str]:
    sentences = ["A contract that is made scores its value, and one that fails loses it."]
    if rules.discard_tricks:
        sentences.append(f"The bidder's side is given {rules.discard_tricks} of its tricks free.")
    if rules.slam:
        sentences.append("Taking all ten tricks scores at least 250.")
    sentences.append(f"Defenders score 10 for each trick{', but not in misère' * rules.misere}.")
    if rules.defenders_cap:
        sentences.append(f"Those points cannot lift a score above {rules.defenders_cap}.")
    return sentences
