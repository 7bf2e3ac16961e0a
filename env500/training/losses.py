"""The three ways to learn. Each takes a minibatch and returns a loss with figures to log."""

import torch
from torch import Tensor, nn

from env500.agents.neural.bid_inputs import NO_CHOICE
from env500.agents.neural.player import LOGITS_PER_REWARD
from env500.training.networks import logits_of

Batch = dict[str, Tensor]
Loss = tuple[Tensor, dict[str, Tensor]]

_SPREAD = 0.3  # of the attention goes to all cards alike, the rest to the likely ones


def _logits(policy: nn.Module, batch: Batch) -> Tensor:
    return logits_of(policy, batch["inputs"], batch["terms"], batch["actions"])


def imitation(policy: nn.Module, batch: Batch) -> Loss:
    logits = _logits(policy, batch)
    loss = nn.functional.cross_entropy(logits, batch["chosen"])
    return loss, {"agreement": (logits.argmax(1) == batch["chosen"]).float().mean()}


def regression(policy: nn.Module, batch: Batch) -> Loss:
    """Fit the labels of all legal cards. Only their differences matter, so errors are centred."""
    logits, legal = _logits(policy, batch), batch["actions"] != NO_CHOICE
    attention = (1 - _SPREAD) * logits.detach().softmax(1) + _SPREAD * legal / legal.sum(1, True)
    error = (logits / LOGITS_PER_REWARD - batch["labels"]) * legal
    error = error - (attention * error).sum(1, keepdim=True)
    labels = batch["labels"].masked_fill(~legal, -torch.inf)
    regret = labels.amax(1) - labels.gather(1, logits.argmax(1, keepdim=True))[:, 0]
    return (attention * error**2).sum(1).mean() * LOGITS_PER_REWARD, {"regret": regret.mean()}


def critic_value(critic: nn.Module, batch: Batch) -> Tensor:
    value: Tensor = critic(torch.cat([batch["inputs"], batch["secrets"]], 1))[:, 0]
    return value


def ppo(policy: nn.Module, critic: nn.Module, batch: Batch, clip: float, bonus: float) -> Loss:
    log_chances = _logits(policy, batch).log_softmax(1)
    log_ratio = log_chances.gather(1, batch["chosen"][:, None])[:, 0] - batch["log_chance"]
    ratio, advantage = log_ratio.exp(), batch["advantage"]
    gain = torch.min(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage).mean()
    entropy = -(log_chances.exp() * log_chances).sum(1).mean()
    value_loss = (critic_value(critic, batch) - batch["target"]).square().mean()
    figures = {"entropy": entropy, "value_loss": value_loss, "kl": (ratio - 1 - log_ratio).mean()}
    return value_loss - gain - bonus * entropy, figures
