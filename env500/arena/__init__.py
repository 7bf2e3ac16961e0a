"""Measuring agents against each other on duplicate deals."""

from env500.arena.deal_file import read_deals
from env500.arena.ladders import Ladder, ladder
from env500.arena.partnerships import CrossPlay, crossplay
from env500.arena.profiles import Profile
from env500.arena.regret import Regret
from env500.arena.results import Result, Swing, Tournament
from env500.arena.running import ArenaError, Interrupted, compare, round_robin
from env500.arena.stats import SequentialTest
from env500.arena.sweeps import Sweep, sweep

__all__ = [
    "ArenaError",
    "CrossPlay",
    "Interrupted",
    "Ladder",
    "Profile",
    "Regret",
    "Result",
    "SequentialTest",
    "Sweep",
    "Swing",
    "Tournament",
    "compare",
    "crossplay",
    "ladder",
    "read_deals",
    "round_robin",
    "sweep",
]
