"""Which floating-point type a device is fastest in."""

import torch


def fastest_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cuda":
        halved = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        halved = torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if halved else torch.float32
