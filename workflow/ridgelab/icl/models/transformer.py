"""A causal GPT-2-style model that predicts each label of a prompt from what comes before it."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ridgelab import _pickled_by_name
from ridgelab.streams import address_of, stream

Gelu = Literal["exact", "tanh"]
Initialisation = Literal["fan_in", "gpt2"]


@_pickled_by_name
class Block(nn.Module):
    """One layer: causal self-attention and then an MLP, each after a layer norm."""

    def __init__(self, width: int, heads: int, gelu: Gelu) -> None:
        super().__init__()
        self.heads, self.gelu = heads, nn.GELU("tanh" if gelu == "tanh" else "none")
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attention_in, self.attention_out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp_in, self.mlp_out = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, h: Tensor, stride: int = 1) -> Tensor:
        """Return the new state of every `stride`-th token."""
        projected = self.attention_in(self.attention_norm(h)).unflatten(2, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        h = h[:, ::stride] + self.attention_out(attended.transpose(1, 2)[:, ::stride].flatten(2))
        return h + self.mlp_out(self.gelu(self.mlp_in(self.mlp_norm(h))))


@_pickled_by_name
class Transformer(nn.Module):
    """Reads the tokens x₁, y₁, x₂, …, x_K, and answers at each x: (B, K, D), (B, K) → (B, K)."""

    def __init__(
        self,
        dim: int,
        points: int,
        layers: int,
        width: int,
        heads: int,
        io_bias: bool = True,
        gelu: Gelu = "exact",
    ) -> None:
        super().__init__()
        self.dim, self.points = dim, points
        self.read_in = nn.Linear(dim + 1, width, bias=io_bias)
        self.read_out = nn.Linear(width, 1, bias=io_bias)
        self.positions = nn.Parameter(torch.zeros(2 * points - 1, width))
        self.blocks = nn.ModuleList(Block(width, heads, gelu) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        if x.ndim != 3 or x.shape[1] > self.points or x.shape[2] != self.dim:
            raise ValueError(
                f"this transformer takes x of shape (B, K ≤ {self.points}, D = {self.dim}), "
                f"and got {tuple(x.shape)}"
            )
        # A token has D + 1 entries: (x, 0) or (0, y). The last y is never read, so it is dropped.
        pairs = [functional.pad(x, (0, 1)), functional.pad(y[..., None], (x.shape[2], 0))]
        tokens = torch.stack(pairs, 2).flatten(1, 2)[:, :-1]
        h = self.read_in(tokens) + self.positions[: tokens.shape[1]]
        # Predictions are read at the x tokens only, so the last block skips the y tokens.
        for block in self.blocks:
            h = block(h, stride=2 if block is self.blocks[-1] else 1)
        return self.read_out(self.norm(h))[..., 0]

    def initialise(self, generator: np.random.Generator, scheme: Initialisation = "fan_in") -> None:
        """Draw the first weights. NumPy draws them, so they are the same on every device."""
        for name, weight in self.named_parameters():
            if weight.ndim == 2:
                deviation = self._deviation(name, weight.shape[1], scheme)
                weight.data.copy_(torch.from_numpy(generator.normal(0, deviation, weight.shape)))
            elif name.endswith("bias"):
                weight.data.zero_()

    def _deviation(self, name: str, fan_in: int, scheme: Initialisation) -> float:
        """The standard deviation of a matrix's first weights.

        GPT-2's fixed 0.02 suits wide models, but a narrow model learns slowly from it.
        """
        if scheme == "fan_in":
            return 0.1 if name == "positions" else 1 / math.sqrt(3 * fan_in)
        adds_to_the_residual = name.endswith(("attention_out.weight", "mlp_out.weight"))
        return 0.02 / math.sqrt(2 * len(self.blocks)) if adds_to_the_residual else 0.02


def new_transformer(
    setting: Mapping[str, Any], model: Mapping[str, Any], seed: int, replicate: int
) -> tuple[Transformer, dict[str, Any]]:
    """Make an untrained transformer from the config's `model`. Also return its arguments."""
    shape = {"dim": setting["dim"], "points": setting["points"], **model}
    scheme = shape.pop("initialisation")
    network = Transformer(**shape)
    network.initialise(stream(seed, "model", *address_of(replicate)), scheme)
    return network, shape
