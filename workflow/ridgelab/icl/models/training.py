"""One step of Adam on a batch of prompts. On CUDA it is recorded once as a graph, and replayed."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import torch
from torch import Tensor, nn

Precision = Literal["float32", "tf32", "bfloat16"]
Step = Callable[[Tensor, Tensor], Tensor]
Moments = dict[int, dict[str, Tensor]]  # Adam's state, by the number of each weight tensor

_GRAPH_DEVICES = {"cuda"}
_WARM_UP_STEPS = 3


class Trainer:
    """Trains `network` on batches of one shape. Call `step` inside `with settings(...)`.

    `network` must be on its device already. `weight_decay` is AdamW's, and applies to the matrices
    of the blocks. To resume training, pass the `moments()` of the earlier trainer.
    """

    def __init__(
        self,
        network: nn.Module,
        precision: Precision,
        weight_decay: float = 0,
        moments: Moments | None = None,
    ) -> None:
        self.network, self.precision = network, precision
        self.device = next(network.parameters()).device
        self.graphed = self.device.type in _GRAPH_DEVICES
        decayed: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in network.named_parameters():
            (decayed if name.startswith("blocks.") and weight.ndim == 2 else others).append(weight)
        groups: list[dict[str, object]] = [
            {"params": decayed, "weight_decay": weight_decay},
            {"params": others, "weight_decay": 0},
        ]
        self.optimiser = torch.optim.AdamW(groups, fused=True, capturable=self.graphed)
        if moments:
            self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        # A graph would freeze a Python number at its first value, but reads a tensor at each
        # replay. So the learning rate is a tensor.
        self.rate = torch.zeros((), dtype=torch.float32, device=self.device)
        self.replay: Step | None = None

    def step(self, x: Tensor, y: Tensor, rate: float) -> Tensor:
        """Take one step, and return the loss before it. On a GPU this only queues the work."""
        current = self.rate.fill_(rate) if self.graphed else rate
        for group in self.optimiser.param_groups:
            group["lr"] = current
        if not self.graphed:
            return self._eager_step(x, y)
        self.replay = self.replay or self._record(x.clone(), y.clone())
        return self.replay(x, y)

    def moments(self) -> Moments:
        return self.optimiser.state_dict()["state"]

    def _eager_step(self, x: Tensor, y: Tensor) -> Tensor:
        # Autocast's cache of cast weights must not outlive a graph's recording.
        use_bfloat16 = self.precision == "bfloat16"
        with torch.autocast(self.device.type, torch.bfloat16, use_bfloat16, cache_enabled=False):
            predictions = self.network(x, y)
        loss = nn.functional.mse_loss(predictions.float(), y)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    def _record(self, fixed_x: Tensor, fixed_y: Tensor) -> Step:
        """Record a step as a CUDA graph. Each replay first copies its batch into the inputs."""
        # Libraries and Adam set themselves up in their first steps, which cannot be recorded.
        with self._restoring_state(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*capturable=True")
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                for _ in range(_WARM_UP_STEPS):
                    self._eager_step(fixed_x, fixed_y)
            torch.cuda.current_stream().wait_stream(side)
        self.optimiser.zero_grad()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            loss = self._eager_step(fixed_x, fixed_y)

        def replay(x: Tensor, y: Tensor) -> Tensor:
            fixed_x.copy_(x)
            fixed_y.copy_(y)
            graph.replay()
            return loss

        return replay

    @contextmanager
    def _restoring_state(self) -> Iterator[None]:
        """On exit, restore the weights and Adam's state in place. State made since is zeroed."""

        def tensors() -> list[Tensor]:
            states = self.optimiser.state.values()
            return [*self.network.parameters(), *(t for state in states for t in state.values())]

        before = {tensor: tensor.detach().clone() for tensor in tensors()}
        yield
        with torch.no_grad():
            for tensor in tensors():
                tensor.copy_(before.get(tensor, torch.zeros_like(tensor)))


@contextmanager
def settings(precision: Precision, device: str) -> Iterator[None]:
    """Set torch, for the length of the block, to train at `precision` and repeat bit for bit."""
    if device == "cpu":
        yield
        return
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    matmul = torch.backends.cuda.matmul
    memory: Any = torch.utils.deterministic  # whose attributes a type checker cannot see
    before = matmul.fp32_precision, memory.fill_uninitialized_memory
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    matmul.fp32_precision = "tf32" if precision == "tf32" else "ieee"
    memory.fill_uninitialized_memory = False  # would add a kernel to each allocation
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        matmul.fp32_precision, memory.fill_uninitialized_memory = before
        torch.use_deterministic_algorithms(was_deterministic)
