"""How far the beliefs and the advice can be trusted, and what they cost.

python benchmarks/advice.py
"""

import time
from collections.abc import Iterator

import numpy as np
import typer
from timing import machine

import env500
from env500 import ACTIONS, Advice, Game, View
from env500.agents import Agent, by_seat, load, mix
from env500.arena.stats import mean_interval
from env500.game.view import join
from env500.lookahead.trials import POINTS, results
from env500.search import sample_games
from env500.table.coach import hint

SAMPLES, SEEDS = 500, 8
TABLES = (("natural", "natural"), ("point_count", "losing_tricks"))  # partner and opponents
SEEDS_IN_PLAY, LONG_RUN = 20, 20_000
SECOND_TRICK = 12  # moves, roughly
BOWERS = ("SJ", "CJ", "DJ", "HJ")
BINS = np.array([0, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 1.0001])


def positions(player: Agent, phase: str, least: int, seed: int) -> Iterator[Game]:
    """One from each real hand, with a choice to make after at least so many moves."""
    random = np.random.default_rng(seed)
    while True:
        game, found = Game(seed=int(random.integers(2**62)), max_hands=1), []
        while game.phase != "over":
            if game.phase == phase and len(game.history) >= least and game.legal_actions()[1:]:
                found.append(game.copy())
            game.play(player.choose(game.view()))
        if found:
            yield found[random.integers(len(found))]


def print_steadiness(count: int) -> None:
    ranges, sizes = [], []
    for _, game in zip(range(count), positions(load("rules"), "bid", 3, 1), strict=False):
        runs = [sample_games(game.view(), SAMPLES, seed, "rules") for seed in range(SEEDS)]
        beliefs = [samples.summary().chances for samples in runs]
        unseen = [card for card in BOWERS if card in beliefs[0]]
        ranges += [np.ptp([each[card]["partner"] for each in beliefs]) for card in unseen]
        sizes += [samples.effective_size for samples in runs]
    print(
        f"Over {SEEDS} seeds, partner's chance of a bower ranges by {np.mean(ranges):.3f}. "
        f"It is under 0.1 for {np.mean(np.less(ranges, 0.1)):.1%} of {len(ranges)} bowers, and at "
        f"worst {max(ranges):.3f}. {SAMPLES} deals are worth {np.mean(sizes):.0f}.\n"
    )


def forecasts(game: Game, model: str | None) -> tuple[np.ndarray, np.ndarray]:
    """By unseen card and place: its chance, and whether it is there."""
    view = game.view()
    table = sample_games(view, SAMPLES, 0, model).summary().to_frame()
    turned = [game.hands[(view.seat + steps) % 4] for steps in (1, 2, 3)]
    piles = dict(zip(("left", "partner", "right"), turned, strict=True))
    piles |= {"kitty": game.deal.kitty, "discards": game.discards}
    return table.to_numpy(), np.array([table.index.isin(piles[str(place)]) for place in table]).T


def print_calibration(count: int, player: str, model: str, phase: str) -> None:
    chances, truths, gains = [], [], []
    for _, game in zip(range(count), positions(load(player), phase, 1, 2), strict=False):
        (chance, truth), (even, there) = forecasts(game, model), forecasts(game, None)
        gains.append(((even - there) ** 2).sum(1).mean() - ((chance - truth) ** 2).sum(1).mean())
        chances.append(chance.ravel())
        truths.append(truth.ravel())
    chance, truth = np.concatenate(chances), np.concatenate(truths)
    groups = np.digitize(chance, BINS)
    pairs = (
        f"{chance[groups == group].mean():.1%}: {truth[groups == group].mean():.1%}"
        for group in np.unique(groups)
    )
    low, high = mean_interval(np.array(gains))
    print(f"{count:,} positions of {player} ({phase}), with {model} as the model")
    print(f"  forecast and outcome: {', '.join(pairs)}")
    print(f"  Brier score gained on uniform deals: {np.mean(gains):.4f} [{low:.4f}, {high:.4f}]\n")


def long_run(view: View) -> dict[str, float]:
    advice = env500.advise(view, seed=10**6, samples=LONG_RUN)
    return {choice.action: choice.points for choice in (*advice, *advice.rejected)}


def print_coverage(count: int, seeds: int) -> None:
    seconds, reaches, covered = [], [], []
    env500.advise(Game(seed=0).view(), samples=32)  # compiles
    for _, game in zip(range(count), positions(load("rules"), "bid", 0, 3), strict=False):
        values = long_run(game.view())
        for seed in range(seeds):
            began = time.process_time()
            best = env500.advise(game.view(), seed=seed)[0]
            seconds.append(time.process_time() - began)
            reaches.append(best.ci95[1] - best.points)
            covered.append(best.ci95[0] <= values[best.action] <= best.ci95[1])
    print(
        f"Advice on a call takes {np.mean(seconds):.2f} CPU seconds, and {max(seconds):.2f} at "
        f"worst. The best call's interval is ±{np.mean(reaches):.1f}, and ±{max(reaches):.1f} at "
        f"worst. {np.mean(covered):.1%} of {len(covered)} cover the value on {LONG_RUN:,} others."
    )


def cover_the_rest(runs: list[Advice]) -> list[bool]:
    """Whether each run's interval for its best card holds that card's mean in the other runs."""
    values = [{c.action: c.points for c in (*advice, *advice.rejected)} for advice in runs]
    covered = []
    for run, advice in enumerate(runs):
        low, high = advice[0].ci95
        others = [each[advice[0].action] for each in values[:run] + values[run + 1 :]]
        covered.append(bool(low <= np.mean(others) <= high))
    return covered


def print_coverage_in_play(count: int, samples: int) -> None:
    """The runs at a position are each other's long run, so a bias that they share is not seen.

    Positions where two seeds agree exactly are left out: nothing is in doubt, so all would cover.
    """
    shares: list[float] = []
    games = positions(load("rules"), "play", SECOND_TRICK, 4)
    while len(shares) < count:
        view = next(games).view()
        runs = (env500.advise(view, seed=seed, samples=samples) for seed in range(SEEDS_IN_PLAY))
        first, second = next(runs), next(runs)
        if first[0].points != second[0].points:
            shares.append(float(np.mean(cover_the_rest([first, second, *runs]))))
    low, high = mean_interval(np.array(shares))
    print(
        f"In play, at {count} positions with {SEEDS_IN_PLAY} seeds of {samples:,} samples each, "
        f"{np.mean(shares):.1%} [{low:.1%}, {high:.1%}] of the best card's intervals cover its "
        f"value on the other seeds' deals. At the worst position {min(shares):.0%} do."
    )


def is_odd_opening(view: View, call: str) -> bool:
    """A suit of under three cards, or no-trump without the joker or two aces."""
    hand = view.holding
    if call.endswith("NT"):
        return not hand.joker and hand.aces.sum() < 2
    return call[0].isdigit() and hand.length["SCDH".index(call[-1])] < 3


def print_openings(count: int) -> None:
    views = [Game(seed=seed).view() for seed in range(count)]
    odd = sum(is_odd_opening(view, env500.advise(view)[0].action) for view in views)
    print(f"{odd} of {count} advised openings are a short suit, or no-trump without the cards.\n")


def print_hints(count: int) -> None:
    table, seconds = [load("natural")] * 4, []
    hint(Game(seed=0).view(), table)  # compiles
    for phase in ("bid", "discard", "play"):
        for _, game in zip(range(count), positions(table[0], phase, 0, 5), strict=False):
            began = time.process_time()
            hint(game.view(), table)
            seconds.append(time.process_time() - began)
    print(f"A hint takes {np.mean(seconds):.1f} CPU seconds, and {max(seconds):.1f} at worst.\n")


def gain_of_advice(view: View, table: Agent) -> float:
    """Over the adviser's own call, on fresh deals that fit the real table's calls and play."""
    own = int(load("natural").choose(view))
    advised = ACTIONS.index(env500.advise(view)[0].action)
    if own == advised:
        return 0.0
    deals = join(game.states for game in sample_games(view, SAMPLES, 1, table, slip=1e-3))
    points = results(view, deals, [(advised,), (own,)], table)[POINTS]
    return float((points[0] - points[1]).mean())


def print_follower(count: int) -> None:
    """Each advised call is the seat's only one. Playing whole hands so would take far longer."""
    for partner, rival in TABLES:
        others = (mix(name, "natural", "natural") for name in (rival, partner, rival))
        table = by_seat("natural", *others)
        games = (game for game in positions(table, "bid", 0, 6) if game.seat == 0)
        gains = np.array([gain_of_advice(next(games).view(), table) for _ in range(count)])
        low, high = mean_interval(gains)
        print(
            f"Beside {partner} and against {rival}, the advice differs from natural on "
            f"{np.count_nonzero(gains)} of {count} calls, and gains {gains.mean():+.1f} "
            f"[{low:+.1f}, {high:+.1f}] points a call."
        )


def main(
    steady: int = 50,
    calibrated: int = 1000,
    advised: int = 20,
    seeds: int = 10,
    in_play: int = 50,
    samples_in_play: int = 1024,
    followed: int = 200,
    openings: int = 200,
    hints: int = 20,
) -> None:
    """Options that count positions or deals may be 0, which leaves that part out."""
    print(f"{machine()}\n")
    if steady:
        print_steadiness(steady)
    if calibrated:
        print_calibration(calibrated, "rules", "rules", "bid")
        print_calibration(calibrated, "rules", "rules", "play")
        print_calibration(calibrated // 2, "point_count", "rules", "bid")
    if advised:
        print_coverage(advised, seeds)
    if in_play:
        print_coverage_in_play(in_play, samples_in_play)
    if openings:
        print_openings(openings)
    if hints:
        print_hints(hints)
    if followed:
        print_follower(followed)


if __name__ == "__main__":
    typer.run(main)
