"""Two small architectures for in-context regression. config.yaml trains and scores them.

Each maps x (B, K, D) and y (B, K) to (B, K). Column j of the result predicts y[:, j], from x[:, j]
and the examples before it.
"""

import torch
from torch import Tensor, nn


class LinearAttention(nn.Module):
    """Layers of linear attention. Each corrects the prediction by the earlier examples' errors."""

    def __init__(self, dim: int, points: int, layers: int = 1) -> None:
        super().__init__()
        self.metrics = nn.Parameter(torch.eye(dim).repeat(layers, 1, 1))
        self.gains = nn.Parameter(torch.zeros(layers, points))

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        prediction = torch.zeros_like(y)
        for metric, gain in zip(self.metrics, self.gains, strict=True):
            attention = (x @ metric @ x.mT).tril(-1)  # each query sees only earlier examples
            prediction = prediction + gain * (attention @ (y - prediction)[..., None])[..., 0]
        return prediction


class GRU(nn.Module):
    """A recurrent network that reads the examples in turn, and estimates the task's weights."""

    def __init__(self, dim: int, points: int, width: int = 64) -> None:
        super().__init__()
        self.memory = nn.GRU(2 * dim, width, batch_first=True)
        self.read_out = nn.Linear(width, dim)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        examples = torch.cat([x, x * y[..., None]], dim=2)
        earlier = nn.functional.pad(examples, (0, 0, 1, -1))  # position j gets example j − 1
        states, _ = self.memory(earlier)
        return (self.read_out(states) * x).sum(2)
