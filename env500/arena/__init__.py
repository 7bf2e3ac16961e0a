"""Measuring agents against each other on duplicate deals."""

from env500.arena.convention_cards import ConventionCard, Meanings, meanings
from env500.arena.deal_file import read_deals
from env500.arena.departures import Departure, departure
from env500.arena.ladders import Ladder, ladder
from env500.arena.partnerships import CrossPlay, crossplay
from env500.arena.profiles import Profile
from env500.arena.regret import Regret
from env500.arena.results import Result, Swing, Tournament
from env500.arena.running import ArenaError, Interrupted, compare, round_robin
from env500.arena.split import Part
from env500.arena.stats import SequentialTest
from env500.arena.sweeps import Sweep, sweep

__all__ = [
    "ArenaError",
    "ConventionCard",
    "CrossPlay",
    "Departure",
    "Interrupted",
    "Ladder",
    "Meanings",
    "Part",
    "Profile",
    "Regret",
    "Result",
    "SequentialTest",
    "Sweep",
    "Swing",
    "Tournament",
    "compare",
    "crossplay",
    "departure",
    "ladder",
    "meanings",
    "read_deals",
    "round_robin",
    "sweep",
]
