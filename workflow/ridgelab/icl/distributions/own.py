"""A user's own distribution: a function that draws prompts, or arrays that hold them."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import torch

from ridgelab.icl import tensor_checks
from ridgelab.icl.sampling import BLOCK, Array, Distribution, Sampler
from ridgelab.streams import stream

_LARGEST = 1e15  # so that a squared error fits float32


def from_function(
    name: str, function: Callable[..., Any], options: Mapping[str, Any]
) -> Distribution:
    """It is always asked for a whole block, so that fewer prompts are a prefix of more."""
    one_at_a_time = threading.Lock()

    def draw(sampler: Sampler, block: int, count: int) -> tuple[Array, Array]:
        purpose = "own evaluation" if sampler.training_step is None else "own training prompts"
        address = (sampler.dim, sampler.points, sampler.index, sampler.training_step or 0, block)
        shape = (BLOCK, sampler.points, sampler.dim)
        with one_at_a_time:
            try:
                drawn = function(stream(sampler.seed, purpose, *address), *shape, **options)
            except (TypeError, AttributeError) as error:
                error.add_note(
                    f"The distribution {name} is called as f(generator, prompts, points, dim), "
                    "with a numpy.random.Generator."
                )
                raise
            x, y = _checked(name, drawn)
        if x.shape != shape:
            raise ValueError(
                f"the distribution {name} returned x of shape {x.shape}, and was asked for "
                f"(prompts, points, dim) = {shape}"
            )
        return x[:count], y[:count]

    return Distribution(name, draw, options=options)


def from_arrays(name: str, arrays: Any) -> Distribution:
    x, y = _checked(name, arrays)

    def draw(sampler: Sampler, block: int, count: int) -> tuple[Array, Array]:
        return x[block * BLOCK :][:count], y[block * BLOCK :][:count]

    return Distribution(name, draw, shape=x.shape)


def _checked(name: str, pair: Any) -> tuple[Array, Array]:
    """Float32 copies of x (B, K, D) and y (B, K)."""
    try:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise ValueError(f"expected a pair (x, y), got {type(pair).__name__}")
        on_cpu = (t.detach().cpu().double() if isinstance(t, torch.Tensor) else t for t in pair)
        x, y = tensor_checks.prompts(*on_cpu)
        tensor_checks.magnitude("x", x, _LARGEST)
        tensor_checks.magnitude("y", y, _LARGEST)
    except ValueError as error:
        raise ValueError(f"the distribution {name}: {error}") from None
    return x.numpy().astype("f4"), y.numpy().astype("f4")
