"""Ways to learn. A method is one object: what it collects, and its loss."""

import collections
import functools
import itertools
from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from env500 import Positions, records
from env500.agents import by_seat, mix
from env500.agents.players.neural.shapes import LOGITS_PER_REWARD
from env500.encodings import CALL_SLOTS, Encoding
from env500.engine.native import Array
from env500.engine.scoring import TARGET
from env500.training.iteration import Iteration
from env500.training.networks import ILLEGAL, Batch, Columns, joined
from env500.training.settings import SELF, ImitateStage, LabelsStage, PPOStage

Loss = Tensor | tuple[Tensor, dict[str, Tensor]]

TRICK_BONUS = 15  # points: a trick that changes no score here would have on a similar deal
_SPREAD = 0.3  # of the attention goes to all moves alike, the rest to the likely ones
_USUAL_STAKE, _OVERTRICKS = 400, 60  # points: between making a contract and not, and besides


class Method:
    """Override `loss`, and `collect` too unless on-policy decisions will do.

    Checkpoints do not hold a method's own attributes.
    """

    def collect(self, iteration: Iteration) -> Columns:
        """One iteration's decisions, as arrays that include `observation` and `action_mask`.

        Args:
            iteration: its `on_policy()` is the default.
        """
        return iteration.on_policy()

    def loss(self, batch: Batch, iteration: Iteration) -> Loss:
        """One number to minimise, or that and a dict of figures to log.

        Args:
            batch: some calls, or some cards, from `collect`. With them come the network's `logits`,
                which are very low outside the mask; its or the critic's `values`, if there are
                any; and `bidding`, which is true for calls.
            iteration: the settings, and how far the stage has come.
        """
        raise NotImplementedError(f"{type(self).__name__} must define loss(batch, iteration)")


class OnPolicyLoss(Method):
    """A plain function of the batch."""

    def __init__(self, function: Callable[[Batch], Loss]) -> None:
        self._function = function

    def loss(self, batch: Batch, iteration: Iteration) -> Loss:
        return self._function(batch)


class PPO(Method):
    """Proximal policy optimisation, from the network's own results.

    With the stage's `to_magnet` and `to_last`, it is magnetic mirror descent (Sokota et al., 2023).
    """

    def loss(self, batch: Batch, iteration: Iteration) -> Loss:
        stage = cast(PPOStage, iteration.stage)
        log_probs = batch["logits"].log_softmax(1)
        log_ratio = log_probs.gather(1, batch["action"][:, None])[:, 0] - batch["log_prob"]
        ratio, advantage = log_ratio.exp(), batch["advantage"]
        clipped = ratio.clamp(1 - stage.clip_range, 1 + stage.clip_range)
        gain = torch.min(ratio * advantage, clipped * advantage).mean()
        entropy = -(batch["logits"].softmax(1) * log_probs).sum(1).mean()
        ent_coef = iteration.scheduled(stage.ent_coef if batch["bidding"] else stage.play_ent_coef)
        value_loss = (batch["values"] - batch["returns"]).square().mean()
        kl = (ratio - 1 - log_ratio).mean()
        figures = {"entropy": entropy, "value_loss": value_loss, "kl": kl}
        loss = value_loss - gain - ent_coef * entropy
        if "magnet_logits" in batch:
            from_magnet = _divergence(log_probs, batch["magnet_logits"], batch["action_mask"])
            from_last = _divergence(log_probs, batch["last_logits"], batch["action_mask"])
            points = iteration.scheduled(stage.to_magnet) * from_magnet
            points += iteration.scheduled(stage.to_last) * from_last
            # Scaled as the advantages are, or the fixed point would move with their spread.
            loss += (points / TARGET / batch["spread"]).mean()
            figures["magnet_kl"] = from_magnet.mean()
        return loss, figures


def _divergence(log_probs: Tensor, logits: Tensor, mask: Tensor) -> Tensor:
    """Each row's KL divergence from the softmax of `logits` over the legal slots."""
    other = torch.where(mask.bool(), logits, ILLEGAL).log_softmax(1)
    return (log_probs.exp() * (log_probs - other)).sum(1)


class Imitate(Method):
    """Make the moves of the stage's `teacher`, or those in its `records`."""

    def collect(self, iteration: Iteration) -> Columns:
        stage = cast(ImitateStage, iteration.stage)
        if stage.records:
            moves = self._recorded(stage.records, iteration.encoding)
            hands = np.unique(moves["hand"])
            chosen = np.isin(moves["hand"], iteration.random.permutation(hands)[: stage.hands])
            return {name: column[chosen] for name, column in moves.items()}
        learn = "bidding" if stage.learn == "bidding" else "all"
        teacher = iteration.agent(stage.teacher)
        rollout = iteration.collector(learn=learn).collect(teacher)
        moves = {name: getattr(rollout, name) for name in ("observation", "action_mask", "action")}
        if stage.soft:
            views = rollout.positions.views()
            actions = views.encode(iteration.encoding).actions
            chances = np.take_along_axis(teacher.probabilities(views), actions, axis=1)
            moves["chances"] = (chances * rollout.action_mask).astype(np.float32)
        return moves

    @functools.cached_property
    def _recorded(self) -> Callable[[tuple[str, ...], Encoding], Columns]:
        return functools.cache(_recorded_moves)

    def loss(self, batch: Batch, iteration: Iteration) -> Loss:
        logits, action = batch["logits"], batch["action"]
        agreement = (logits.argmax(1) == action).float().mean()
        loss = nn.functional.cross_entropy(logits, batch.get("chances", action))
        return loss, {"agreement": agreement}


def _recorded_moves(files: tuple[str, ...], encoding: Encoding) -> Columns:
    games = itertools.chain.from_iterable(map(records.read, files))
    arrays = records.to_arrays(games, encoding=encoding)
    unforced = arrays["masks"].sum(axis=1) > 1
    names = {"observation": "observations", "action_mask": "masks", "action": "actions"}
    return {
        ours: arrays[theirs][unforced] for ours, theirs in (names | {"hand": "episodes"}).items()
    }


class Labels(Method):
    """Score every legal card by where the `teacher` takes the true deal from it."""

    def collect(self, iteration: Iteration) -> Columns:
        lineups = iteration.lineups()
        parts = [
            self._labelled(iteration, *lineup, iteration.stage.hands * count // len(lineups))
            for lineup, count in collections.Counter(lineups).items()
        ]
        return joined(parts)

    def _labelled(self, iteration: Iteration, partner: str, rival: str, hands: int) -> Columns:
        """Every seat's decisions teach, whoever made them."""
        stage = cast(LabelsStage, iteration.stage)
        seated = iteration.by_seat(partner, rival)
        table = [iteration.agent(name) for name in seated]
        if stage.bidder != SELF:
            table = [mix(iteration.agent(stage.bidder), agent, agent) for agent in table]
        rollout = iteration.collector(hands).collect(by_seat(*table))
        cards: Array = np.flatnonzero(~rollout.bidding)
        labels = rollout.positions[cards].playouts(
            iteration.encoding,
            iteration.agent(stage.teacher),
            trick_bonus=TRICK_BONUS,
            solver_tricks=stage.solver_tricks,
            threads=torch.get_num_threads(),
        )
        columns = {name: getattr(rollout, name)[cards] for name in ("observation", "action_mask")}
        columns["labels"] = labels
        if stage.even_stakes:
            return with_even_stakes(columns, columns["action_mask"], rollout.positions[cards])
        return columns

    def loss(self, batch: Batch, iteration: Iteration) -> Loss:
        return label_loss(batch, batch["action_mask"])


def with_even_stakes(columns: Columns, labelled: Array, positions: Positions) -> Columns:
    """Without the cards that all end alike, and with the rest scaled down in big contracts.

    Most decisions change nothing, and the noise of a big contract drowns out the small ones. A
    seat knows its contract, so neither step changes which card is best on average. Calls stay.
    """
    labels, is_known = columns["labels"], labelled != 0
    best = np.where(is_known, labels, -np.inf).max(axis=1)
    worst = np.where(is_known, labels, np.inf).min(axis=1)
    values = np.array(positions.rules.call_values())[positions.states["contract"]]
    is_call = is_known[:, :CALL_SLOTS].any(axis=1)
    scales = np.where(is_call, 1, np.sqrt(_USUAL_STAKE / (2 * values + _OVERTRICKS)))
    scaled = columns | {"labels": labels * scales[:, None].astype(np.float32)}
    return {name: column[is_call | (best > worst)] for name, column in scaled.items()}


def label_loss(batch: Batch, labelled: Tensor, focus: float = 1.0, spread: float = _SPREAD) -> Loss:
    """Bring the logits to the labels, most of all for the moves that the network favours."""
    logits, labels, known = batch["logits"], batch["labels"], labelled.float()
    scores = torch.where(labelled.bool(), logits.detach(), -torch.inf)
    evenly = known / known.sum(1, keepdim=True)
    attention = (1 - spread) * (focus * scores).softmax(1) + spread * evenly
    error = (logits / LOGITS_PER_REWARD - labels) * known
    # Only the differences between labels matter, so errors are centred.
    error = error - (attention * error).sum(1, keepdim=True)
    best = labels.add(known - 1, alpha=1e3).amax(1)
    regret = best - labels.gather(1, scores.argmax(1, keepdim=True))[:, 0]
    return (attention * error**2).sum(1).mean() * LOGITS_PER_REWARD, {"regret": regret.mean()}
