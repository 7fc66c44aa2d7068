"""Check that a user's predictor does not cheat, and run it repeatably without changing it.

A predictor maps B prompts of K examples, x (B, K, D) and y (B, K), to a prediction of each label.
It leaks if it reads the label that it predicts, or anything later. `vetted_replicates` is the entry
point: it wraps each predictor with `guarded`, and tests it with `refuse_leaks`.
"""

import copy
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import torch
from torch import Tensor, nn

from ridgelab.icl.predictor import Condition, Predictor
from ridgelab.icl.sampling import BLOCK, Distribution
from ridgelab.icl.seeding import seeded
from ridgelab.streams import address_of, stream

T = TypeVar("T")

# A module's mode and torch's generators are shared by all threads, so their calls take turns.
_ONE_CALL_AT_A_TIME = threading.RLock()

PROBE_PROMPTS = 64
# How many random moves in a row a prediction must react to. Rounding to 16 bits looks like a
# reaction about every other time, so a change of that size needs more confirmations.
_CONFIRMATIONS, _CONFIRMATIONS_IF_SMALL = 4, 16
# These two are fractions of y's root mean square, which `_Probe` calls its spread.
_SMALLEST_LEAK = 1e-4
_BEYOND_ANY_ROUNDING = 0.05
_USUAL_CAUSES = (
    "The usual causes are an attention mask that is missing or off by one; batch norm in train "
    "mode (call .eval() on a module that you wrap in a function); scaling by statistics of the "
    "whole prompt or batch; and a sum that takes the label in and out again, as cumsum(e) - e "
    "does, in too few digits (shift the sum instead)."
)


@dataclass(frozen=True)
class Factory:
    """Wraps a function that makes a predictor, to be called once the device is known."""

    make: Callable[[Condition], object]


class NotFiniteError(ValueError):
    """A predictor returned NaN or an infinity."""


class CpuFallback:
    """Moves the predictors that fail on a GPU to the CPU, and warns once for each estimator."""

    def __init__(self, verb: str = "scored") -> None:
        self._verb = verb  # for the warning
        self._reported: set[str] = set()

    def attempt(self, name: str, prepare: Callable[[Condition], T], condition: Condition) -> T:
        """Return `prepare(condition)`. If that fails on a GPU, try it again on the CPU."""
        try:
            return prepare(condition)
        except Exception as failure:  # each library rejects a GPU's tensors in its own way
            if condition.device == "cpu" or isinstance(failure, torch.OutOfMemoryError):
                raise
            on_card = failure
        try:
            prepared = prepare(replace(condition, device="cpu", backend="auto"))
        except Exception as on_cpu:
            # A ValueError is most likely ridgelab's refusal of a model that does run on the card.
            error = on_card if isinstance(on_card, ValueError) else on_cpu
            error.add_note(f"On {condition.device}, {name} failed with {_brief(on_card)}")
            error.add_note(f"On the CPU, it failed with {_brief(on_cpu)}")
            raise error from error.__cause__
        if name not in self._reported:
            self._reported.add(name)
            warnings.warn(
                f"{name} is {self._verb} on CPU tensors, since on {condition.device} it failed "
                f"with {_brief(on_card)}",
                RuntimeWarning,
                stacklevel=1,
            )
        return prepared


def vetted_replicates(
    name: str,
    predictors: Sequence[object],
    condition: Condition,
    pool: Tensor | None,
    distributions: Sequence[Distribution],
    batch_size: int = BLOCK,
    fallback: CpuFallback | None = None,
) -> list[Predictor]:
    """Check that a user's predictors do not read ahead, and wrap them for `score`.

    If a predictor samples from torch, its draws depend on the condition and on its index in the
    list, and not on what else is scored. A `Factory` in the list is called to make its predictor.
    """
    vetted = []
    for index, predictor in enumerate(predictors):
        label = name if len(predictors) == 1 else f"replicate {index} of {name}"
        of_replicate = replace(condition, replicate=index)
        vet = partial(_vetted, label, predictor, pool, distributions, batch_size)
        vetted.append(fallback.attempt(name, vet, of_replicate) if fallback else vet(of_replicate))
    return vetted


def _vetted(
    name: str,
    predictor: object,
    pool: Tensor | None,
    distributions: Sequence[Distribution],
    batch_size: int,
    condition: Condition,
) -> Predictor:
    if isinstance(predictor, Factory):
        predictor = predictor.make(condition)
    predict = guarded(name, predictor, batch_size, torch.empty(0, device=condition.device).device)

    def with_seed(seed: int, x: Tensor, y: Tensor) -> Tensor:
        with _ONE_CALL_AT_A_TIME, seeded(seed):
            return predict(x, y)

    for distribution in distributions:
        sampler = condition.sampler(distribution, pool)
        x, y, *_ = sampler.draw(sampler.available(PROBE_PROMPTS))
        refuse_leaks(name, partial(with_seed, 0), x, y)
    seeds = stream(condition.seed, "predictor", condition.pool, *address_of(condition.replicate))
    prompts_per_seed = BLOCK * max(1, batch_size // BLOCK)

    def repeatable(x: Tensor, y: Tensor) -> Tensor:
        parts = zip(x.split(prompts_per_seed), y.split(prompts_per_seed), strict=True)
        return torch.cat([with_seed(int(seeds.integers(2**63)), *part) for part in parts])

    return repeatable


def guarded(name: str, predictor: object, batch_size: int, device: torch.device) -> Predictor:
    """Wrap `predictor` to get copies of at most `batch_size` prompts, and check its results."""
    if not callable(predictor):
        raise ValueError(f"{name} must be callable as predictor(x, y), got {predictor!r}")
    dtype, uses_autograd = torch.float32, False
    if (module := module_of(predictor)) is not None:
        weights = [weight for weight in module.parameters() if weight.is_floating_point()]
        if len({weight.dtype for weight in weights}) == 1:
            dtype = weights[0].dtype
        if weights and weights[0].device != device:
            with _ONE_CALL_AT_A_TIME:
                module, predictor = copy.deepcopy((module, predictor))
            module.to(device)

    def call(x: Tensor, y: Tensor) -> object:
        """Call the predictor without gradients, to save memory, unless it proves to need them."""
        nonlocal uses_autograd
        try:
            with torch.set_grad_enabled(uses_autograd):
                return predictor(x.to(device, dtype, copy=True), y.to(device, dtype, copy=True))
        except RuntimeError as error:
            if uses_autograd or "grad" not in str(error):
                raise
        uses_autograd = True
        return call(x, y)

    def on_batch(x: Tensor, y: Tensor) -> Tensor:
        result = call(x, y)
        try:
            result = torch.as_tensor(result).detach().to(x.device, copy=True)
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
            raise NotFiniteError(f"{name} returned NaN or infinite predictions")
        return result.double()

    def predict(x: Tensor, y: Tensor) -> Tensor:
        with borrowed(module):
            batches = zip(x.split(batch_size), y.split(batch_size), strict=True)
            return torch.cat([on_batch(*batch) for batch in batches])

    return predict


def module_of(predictor: object) -> nn.Module | None:
    """Return `predictor` if it is a module, or its owner if it is a method of one."""
    owner = getattr(predictor, "__self__", predictor)
    return owner if isinstance(owner, nn.Module) else None


def refuse_leaks(name: str, predict: Predictor, x: Tensor, y: Tensor) -> None:
    """Raise if moving y from column j on, and x after it, moves a prediction up to column j.

    `predict` must get the same random numbers from torch in every call.
    """
    # A few prompts are repeated, so that a predictor's own noise does not recur by chance.
    chosen = torch.arange(PROBE_PROMPTS) % len(x)
    probe = _Probe(predict, x[chosen], y[chosen])
    for j in reversed(range(y.shape[1])):
        # Moving both at once clears an honest predictor in one call. Each alone finds the cause.
        if probe.leaking_column(j, move_x=True, move_y=True) is None:
            continue
        if (column := probe.leaking_column(j, move_x=False, move_y=True)) is not None:
            which = "the label that it predicts" if column == j else "a later label"
            moved = f"y[:, {j}]"
        elif (column := probe.leaking_column(j, move_x=True, move_y=False)) is not None:
            which, moved = "a later x", f"x[:, {j + 1}:]"
        else:
            continue
        raise ValueError(
            f"{name} reads {which}: its prediction of y[:, {column}] changes when {moved} is "
            f"perturbed. Column j may depend on x[:, :j + 1] and y[:, :j] alone. {_USUAL_CAUSES}"
        )


class _Probe:
    """Moves later labels and inputs, and tells a leak from a predictor's own noise.

    An honest prediction may change too, by rounding or because the predictor samples. So a change
    counts only if it recurs when the same move is made from a slightly different start, or if it
    is far above any rounding in a predictor that otherwise repeats itself.
    """

    def __init__(self, predict: Predictor, x: Tensor, y: Tensor) -> None:
        self.predict, self.x, self.y = predict, x, y
        self.generator = torch.Generator().manual_seed(0)
        predict(x, y)  # A first call may draw more random numbers, as when it is retried.
        self.original = predict(x, y)
        self.spread = float(y.square().mean().sqrt()) or 1.0
        self.rounding, self.beyond_rounding = torch.zeros_like(self.original), torch.inf
        if torch.equal(self.original, predict(x, y)):
            size = max(self.spread, float(self.original.square().mean().sqrt()))
            self.beyond_rounding = _BEYOND_ANY_ROUNDING * size
            # A prediction that is sensitive to its context magnifies its own rounding as much, as
            # a sharp softmax does. So measure how far it moves when every label moves a little.
            shaken = [predict(x, y + self._noise(_SMALLEST_LEAK)) for _ in range(4)]
            sensitivity = (torch.stack(shaken) - self.original).abs().amax(0)
            self.rounding = (4 * sensitivity).clamp_max(self.beyond_rounding)

    def leaking_column(self, j: int, move_x: bool, move_y: bool) -> int | None:
        """The last column up to j that reacts to several random moves in a row."""
        least = self._reaction(j, move_x, move_y)
        for done in range(_CONFIRMATIONS_IF_SMALL):
            large = least.max() > _BEYOND_ANY_ROUNDING * self.spread
            if not least.any() or (large and done >= _CONFIRMATIONS):
                break
            least = torch.minimum(least, self._reaction(j, move_x, move_y))
        return int(least.nonzero()[-1]) if least.any() else None

    def _reaction(self, j: int, move_x: bool, move_y: bool) -> Tensor:
        """Each column's root mean square change under one move, or 0 if it does not count."""
        move, x = self._noise(3), self.x.clone()
        move[:, :j] = 0
        if move_x:  # Later inputs are taken from other prompts, so that x stays realistic.
            others = torch.randint(len(x), (len(x),), generator=self.generator)
            x[:, j + 1 :] = self.x[others, j + 1 :]
        first = self._change(self.original, self.predict(x, self.y + move_y * move), j)
        moved = first.abs().amax(0) > _SMALLEST_LEAK * self.spread
        if not moved.any():
            return first.new_zeros(j + 1)
        nudged = self.predict(self.x, self.y + 0.1 * move)
        second = self._change(nudged, self.predict(x, self.y + (move_y + 0.1) * move), j)
        # Two changes a and b count as the same if 4 a·b > ‖a‖² + ‖b‖². Independent noise has a·b
        # near 0.
        recurs = 4 * (first * second).sum(0) > (first**2 + second**2).sum(0)
        jumps = self._change(self.original, nudged, j).abs().amax(0)
        return first.square().mean(0).sqrt() * (moved & (recurs | (jumps > self.beyond_rounding)))

    def _noise(self, spreads: float) -> Tensor:
        return spreads * self.spread * torch.randn(self.y.shape, generator=self.generator)

    def _change(self, before: Tensor, after: Tensor, j: int) -> Tensor:
        """after − before, up to column j, with 0 for what rounding could explain."""
        change, rounding = after - before, self.rounding
        for dtype in (torch.bfloat16, torch.float16):
            if all(torch.equal(values, values.to(dtype).double()) for values in (before, after)):
                rounding = torch.maximum(rounding, torch.finfo(dtype).eps * before.abs())
                break
        return (change * (change.abs() > rounding))[:, : j + 1]


@contextmanager
def borrowed(owner: nn.Module | None) -> Iterator[None]:
    """Put a module in eval mode, and give it back with the modes and gradients that it had."""
    if owner is None:
        yield
        return
    modes = [(module, module.training) for module in owner.modules()]
    gradients = [(weight, weight.grad) for weight in owner.parameters()]
    owner.eval()
    owner.zero_grad()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training
        for weight, gradient in gradients:
            weight.grad = gradient


def _brief(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0]
