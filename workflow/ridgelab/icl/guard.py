"""Run a user's predictor in batches without changing it, and check that it does not read ahead."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from ridgelab.icl.predictor import Predictor

PROBE_PROMPTS = 64
_CONFIRMATIONS = 4


def guarded(name: str, predictor: Any, batch_size: int, device: torch.device) -> Predictor:
    """`predictor`, called on copies of at most `batch_size` prompts, with its results checked."""
    if not callable(predictor):
        raise ValueError(f"{name} must be callable as predictor(x, y), got {predictor!r}")
    dtype = torch.float32
    if (module := module_of(predictor)) is not None:
        weights = [weight for weight in module.parameters() if weight.is_floating_point()]
        if len({weight.dtype for weight in weights}) == 1:
            dtype = weights[0].dtype
        if weights and weights[0].device != device:
            module, predictor = copy.deepcopy((module, predictor))
            module.to(device)

    def on_batch(x: Tensor, y: Tensor) -> Tensor:
        result = predictor(x.to(device, dtype, copy=True), y.to(device, dtype, copy=True))
        try:
            result = torch.as_tensor(result).to(x.device, copy=True)
        except (TypeError, ValueError, RuntimeError):
            raise ValueError(f"{name} must return a tensor, got {type(result).__name__}") from None
        if result.shape != y.shape:
            raise ValueError(
                f"{name} returned shape {tuple(result.shape)}, and must return one prediction for "
                f"each label: shape (B, K) = {tuple(y.shape)}"
            )
        # Checking this on a GPU would make the host wait for it. There, `Tally` finds such values
        # in its final sums.
        if result.is_cpu and not result.isfinite().all():
            raise ValueError(f"{name} returned NaN or infinite predictions")
        return result.double()

    def predict(x: Tensor, y: Tensor) -> Tensor:
        with torch.no_grad(), _in_eval_mode(module):
            batches = zip(x.split(batch_size), y.split(batch_size), strict=True)
            return torch.cat([on_batch(*batch) for batch in batches])

    return predict


def module_of(predictor: Any) -> nn.Module | None:
    """The module that `predictor` is, or is a method of."""
    owner = getattr(predictor, "__self__", predictor)
    return owner if isinstance(owner, nn.Module) else None


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's generators, and put them back afterwards."""
    cards = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    with torch.random.fork_rng(cards):
        for generator in (torch.default_generator, *torch.cuda.default_generators):
            generator.manual_seed(seed)
        yield


@contextmanager
def _in_eval_mode(owner: nn.Module | None) -> Iterator[None]:
    if owner is None:
        yield
        return
    modes = [(module, module.training) for module in owner.modules()]
    owner.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training


def refuse_leaks(name: str, predict: Predictor, x: Tensor, y: Tensor) -> None:
    """Raise if moving the labels from column j on moves a prediction up to column j.

    An honest predictor may move too, by rounding or because it samples. So a change counts only if
    it recurs when the same move is made from a slightly different start, or if it is far above
    any rounding in a predictor that otherwise repeats itself.
    """

    def predict_from(labels: Tensor) -> Tensor:
        """Every call gets the same random numbers from torch."""
        with seeded(0):
            return predict(x, labels)

    generator = torch.Generator().manual_seed(0)
    original = predict_from(y)
    label_scale = float(y.square().mean().sqrt()) or 1.0
    deterministic = torch.equal(original, predict_from(y))
    scale = max(label_scale, float(original.square().mean().sqrt()))
    beyond_rounding = 0.05 * scale if deterministic else torch.inf

    def leaking_columns(j: int) -> Tensor:
        """Which predictions up to column j react to one random change of the labels from j on."""
        move = 3 * label_scale * torch.randn(y.shape, generator=generator)
        move[:, :j] = 0
        first = _change_beyond_rounding(original, predict_from(y + move))[:, : j + 1]
        moved = first.abs().amax(0) > 1e-4 * label_scale
        if not moved.any():
            return moved
        nudged = predict_from(y + 0.1 * move)
        second = _change_beyond_rounding(nudged, predict_from(y + 1.1 * move))[:, : j + 1]
        # Two changes a and b count as the same if 4 a·b > ‖a‖² + ‖b‖². Independent noise has a·b
        # near 0.
        recurs = 4 * (first * second).sum(0) > (first**2 + second**2).sum(0)
        jumps = _change_beyond_rounding(original, nudged)[:, : j + 1].abs().amax(0)
        return moved & (recurs | (jumps > beyond_rounding))

    for j in reversed(range(y.shape[1])):
        suspects = leaking_columns(j)
        for _ in range(_CONFIRMATIONS):
            if suspects.any():
                suspects &= leaking_columns(j)
        if suspects.any():
            column = int(suspects.nonzero()[-1])
            which = "the label that it predicts" if column == j else "a later label"
            raise ValueError(
                f"{name} reads {which}: its prediction of y[:, {column}] changes when "
                f"y[:, {j}] is perturbed. Column j may depend on x[:, :j + 1] and y[:, :j] alone."
            )


def _change_beyond_rounding(before: Tensor, after: Tensor) -> Tensor:
    """after − before. If both fit a 16-bit format, a change of one rounding step counts as 0."""
    change = after - before
    for dtype in (torch.bfloat16, torch.float16):
        if all(torch.equal(values, values.to(dtype).double()) for values in (before, after)):
            return change * (change.abs() > torch.finfo(dtype).eps * before.abs())
    return change
