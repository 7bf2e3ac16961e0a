"""A MaskablePPO policy as an agent."""

from pathlib import Path

import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy

from env500 import agents, encodings
from env500.encodings import Encoding
from env500.training.arrays import Array
from env500.training.sb3.model_file import encoding_in_stamp
from env500.training.sb3.scaling import Scaling, scaling_of


class PolicyAgent(agents.PolicyAgent):
    """Plays an SB3 policy's most likely legal action."""

    built_in = True
    deals_per_task = 1024
    _policy: MaskableActorCriticPolicy
    # An agent pickled by env500 0.1.0 has neither of its own.
    _scaling: Scaling | None = None
    _encoding = encodings.get("cards")

    def __init__(
        self,
        policy: MaskableActorCriticPolicy,
        encoding: Encoding,
        name: str,
        scaling: Scaling | None = None,
    ) -> None:
        super().__init__(policy, encoding, name)
        self._scaling = scaling

    def weights(self) -> dict[str, torch.Tensor]:
        return self._policy.state_dict()

    @torch.no_grad()
    def _logits(self, observation: Array, action_mask: Array) -> Array:
        policy = self._policy
        if self._scaling is not None:
            observation = self._scaling.apply(observation)
        tensor = torch.as_tensor(observation, dtype=torch.float32, device=policy.device)
        latent = policy.mlp_extractor.forward_actor(policy.pi_features_extractor(tensor))
        logits: Array = policy.action_net(latent).cpu().numpy()
        return logits


def load_sb3(path: Path) -> PolicyAgent:
    """Load a saved MaskablePPO model. SB3's format holds pickles, so it can run any code."""
    stamped = encoding_in_stamp(path)
    try:
        with torch.random.fork_rng(devices=[]):  # by default it starts every GPU
            model = MaskablePPO.load(path, device="cpu", custom_objects={"seed": None})
    except Exception as error:
        raise ValueError(f"{path} does not load as a MaskablePPO model: {error}") from error
    spaces = model.observation_space, model.action_space
    for encoding in map(encodings.get, [stamped] if stamped else encodings.names()):
        if spaces == (encoding.observation_space, encoding.action_space):
            model.policy.set_training_mode(False)
            return PolicyAgent(model.policy, encoding, str(path), scaling_of(model, encoding, path))
    raise ValueError(
        f"{path} was trained on another environment, or on an encoding that has not been made "
        f"here: it takes {model.observation_space} and gives {model.action_space}"
    )
