"""How `rules` plays the small games, where every card can be weighed against the whole pack."""

from env500.agents.players.rules.bidding import bids_in
from env500.agents.players.rules.judgement import TUNED, Judgement
from env500.agents.players.rules.tricks import still_out
from env500.engine.actions import FIRST_BID, FIRST_CARD, MISERE, PASS, STRAIN, card_of, is_misere
from env500.engine.auction import is_winners_call, legal_calls
from env500.engine.cards import BEATEN_BY, beats, holds
from env500.engine.jit import inline, kernel
from env500.engine.moves import legal_set
from env500.engine.native import count, first_bit
from env500.engine.packs import hand_size, pack_of, tricks_needed
from env500.engine.seats import partner_of, side_of
from env500.engine.state import PLAY, State

_FROM_THE_KITTY, _FROM_PARTNERS_SUIT = 0.4, 0.6  # tricks
_FOR_A_RAISE = 0.7  # tricks to spare, since it risks a contract that is already won
_USUAL_BASE = TUNED.suit_base


@inline
def _chance_to_win(view: State, trump: int, card: int, unseen: int) -> float:
    """That no opponent was dealt a card that beats it."""
    harmless, chance = count(unseen & ~BEATEN_BY[trump, card]), 1.0
    for dealt in range(hand_size(view.rules) * view.rules.players // 2):
        chance *= max(0, harmless - dealt) / (count(unseen) - dealt)
    return chance


@kernel
def small_call(judge: Judgement, view: State) -> int:
    """The bid with the most tricks to spare, if any is likely to be made. Partner's is left."""
    hand, partner = view.hands[view.viewer], partner_of(view.rules, view.viewer)
    if view.bidder == partner:
        return PASS
    best, most_to_spare = PASS, _FOR_A_RAISE if is_winners_call(view) else 0.0
    for bid in range(FIRST_BID, MISERE):
        if holds(legal_calls(view), bid):
            tricks = _FROM_THE_KITTY + judge.suit_base - _USUAL_BASE
            tricks += _FROM_PARTNERS_SUIT * (bids_in(view, partner, STRAIN[bid]) != 0)
            cards = hand
            while cards:
                unseen = pack_of(view.rules) & ~hand
                tricks += _chance_to_win(view, STRAIN[bid], first_bit(cards), unseen)
                cards &= cards - 1
            to_spare = tricks + 0.5 - tricks_needed(view.rules, bid)
            if to_spare > most_to_spare:
                best, most_to_spare = bid, to_spare
    return best


@kernel
def small_card(view: State) -> int:
    """Lead the strongest card, win as cheaply as can be, and else part with the weakest."""
    _, plays = legal_set(view)
    leads = view.phase == PLAY and view.trick_size == 0
    is_ours = side_of(view.rules, view.winning_seat) == side_of(view.rules, view.viewer)
    wants_it = view.trick_size > 0 and not is_ours
    best, best_worth = 0, -1000
    while plays:
        play = first_bit(plays)
        plays &= plays - 1
        weakness = count(BEATEN_BY[view.trump, card_of(play)] & still_out(view))
        if is_misere(view.contract):
            worth = weakness if view.phase == PLAY else -weakness
        elif leads:
            worth = -weakness
        else:
            worth = weakness + 100 * (wants_it and beats(view.trump, play, view.winning_card))
        if worth > best_worth:
            best, best_worth = play, worth
    return FIRST_CARD + best
