import torch

import env500


def network():
    roles = env500.encodings.get("roles")
    return torch.nn.Sequential(torch.nn.Linear(roles.size, 1), torch.nn.Linear(1, len(roles.slots)))
