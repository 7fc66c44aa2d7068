"""Check the `device` argument of `evaluate` and `train`."""

import warnings
from collections.abc import Iterable

import torch
from torch import nn

from ridgelab import gpu


def choose_device(device: str | torch.device, modules: Iterable[nn.Module | None]) -> str:
    """Name a device that works. "auto" is that of the first weight, or else CUDA if it works."""
    if device == "auto":
        for module in modules:
            for weight in () if module is None else module.parameters():
                return str(weight.device)
        if (found := gpu.probe()).fault:
            warnings.warn(f"Using the CPU, since {found.fault}", RuntimeWarning, stacklevel=3)
        return "cuda" if found.cards else "cpu"
    try:
        name = str(torch.device(device))
    except (RuntimeError, TypeError):
        raise ValueError(f"device must be auto, cpu or cuda, got {device!r}") from None
    if name.split(":")[0] not in ("cpu", "cuda") and not (
        name == "mps" and torch.mps.is_available()
    ):
        raise ValueError(
            f"device must be auto, cpu, cuda or, where there is one, mps; got {name!r}"
        )
    gpu.require(name)
    return name
