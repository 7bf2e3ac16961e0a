"""Making the encoding, networks and methods that a recipe names."""

from torch import nn

from env500 import encodings
from env500.encodings import Encoding
from env500.support.checks import shown
from env500.training.improve import Improve
from env500.training.methods import PPO, Imitate, Labels, Method, OnPolicyLoss
from env500.training.modules import Checked
from env500.training.networks import Network, seeded
from env500.training.objects import Objects, resolve
from env500.training.recipe import starting_weights
from env500.training.stage import Recipe, Stage

_BUILT_IN = {"imitate": Imitate, "improve": Improve, "labels": Labels, "ppo": PPO}


def first_policies(recipe: Recipe, objects: Objects) -> tuple[Encoding, nn.ModuleDict]:
    """The encoding, and each skill's policy as a run begins. A user's network has both skills."""
    if recipe.network:
        network = resolve(recipe.network, objects)  # first, as its file may make the encoding
        encoding = encodings.get(recipe.encoding or "roles")
        if callable(network) and not isinstance(network, nn.Module):
            with seeded(recipe.seed):
                network = network()
        own = Checked(network, encoding)
        if not any(parameter.requires_grad for parameter in own.parameters()):
            raise ValueError(f"{type(network).__name__} has no parameters to train")
        return encoding, nn.ModuleDict({"bid": own, "cards": own})

    hidden = {"bid": recipe.bid_layers, "cards": recipe.card_layers}
    name = recipe.encoding or ("neural-1" if recipe.version == 1 else "roles")
    if start := starting_weights(recipe):
        name = start.encoding
        for skill, layers in start.networks.items():
            hidden[skill] = tuple(len(bias) for _, bias in layers[:-1])
    encoding = encodings.get(name)
    with seeded(recipe.seed):
        policies = {skill: Network(encoding, skill, widths) for skill, widths in hidden.items()}
    for skill, layers in start.networks.items() if start else ():
        policies[skill].adopt(layers)
    return encoding, nn.ModuleDict(policies)


def method_of(stage: Stage, objects: Objects) -> Method:
    method = _BUILT_IN.get(stage.method) or resolve(stage.method, objects)
    if isinstance(method, type) and issubclass(method, Method):
        return method()
    if isinstance(method, Method):
        return method
    if not callable(method):
        raise TypeError(f"a method is a Method or a function of a batch, not {shown(method)}")
    return OnPolicyLoss(method)
