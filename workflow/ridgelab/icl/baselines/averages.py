"""Built-in estimators that average over the context: the examples before each prediction."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ridgelab.icl.baselines.definition import AnyQuery, estimator, from_weights
from ridgelab.icl.options import count

if TYPE_CHECKING:
    from torch import Tensor

    from ridgelab.icl.baselines.problem import Problem
    from ridgelab.icl.predictor import Predictor

_CHUNK_VALUES = 2**22  # the most numbers in a chunk's K × K matrices of distances


@estimator(label="averaging", style=3)
def averaging(problem: Problem) -> Predictor:
    """w is the mean of yᵢxᵢ over the context."""
    return from_weights(lambda x, y: _context_means(x * y[..., None]))


@estimator(label="linear attention", style=10)
def linear_attention(problem: Problem) -> Predictor:
    """One attention layer, trained on endless prompts from the pool, or else from `gaussian`."""
    import numpy as np
    import torch

    from ridgelab.icl.models.linear_attention import train
    from ridgelab.icl.sampling import as_array
    from ridgelab.icl.transforms import is_transformed

    _, points, dim = problem.x.shape
    pool, noise_variance = problem.pool, problem.noise_variance

    def shrunk_average(x: Tensor, y: Tensor) -> Tensor:
        """Estimate w as a layer trained on Gaussian tasks does, from each count n of examples."""
        n = torch.arange(points, dtype=x.dtype, device=x.device)[:, None]
        return n / (n + dim + 1 + noise_variance) * _context_means(x * y[..., None])

    if pool is None or pool.is_meta:  # a meta tensor has no values to train on
        return from_weights(shrunk_average)
    # Inside `torch.func.grad`, a tensor can be read only as a list.
    tasks = np.asarray(pool.tolist() if is_transformed(pool) else as_array(pool))
    layer = train(tasks, noise_variance)
    arrays = (layer.axes, *layer.weights(np.arange(points)))
    axes, gain, slope, centre = (torch.as_tensor(each, device=pool.device) for each in arrays)

    def answer(x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        # models/linear_attention.py defines h and t, the context's means of yᵢxᵢ and of yᵢ².
        # In float64, since t − centre·h can be a small difference with a large slope.
        labels = y.double()[..., None]
        h, t = _context_means(x.double() @ axes * labels), _context_means(labels**2)
        w = gain * h + slope * (t / layer.unit - (centre * h).sum(2, keepdim=True))
        return (queries.double() @ axes * w).sum(2).to(x.dtype)

    return AnyQuery(answer)


@estimator(
    label="nearest neighbours",
    style=9,
    options={"neighbours": count(3, 2**22)},
    cost=lambda size, neighbours: size.scoring_time + size.points * (60 + size.dim),
)
def nearest_neighbours(problem: Problem, neighbours: int) -> Predictor:
    """The mean label of the `neighbours` nearest examples, or of all while there are fewer."""
    import torch

    def on_chunk(x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        n = torch.arange(x.shape[1], device=x.device)[:, None]
        # By matrix products, the distances of close points would be lost to cancellation.
        points = (queries.detach().double(), x.detach().double())
        distances = torch.cdist(*points, compute_mode="donot_use_mm_for_euclid_dist")
        # The sort is stable, so of equally near examples the earliest are taken.
        nearest = distances.where(n.T < n, torch.inf).argsort(stable=True)[..., :neighbours]
        labels = y[:, None].expand_as(distances).gather(2, nearest).where(nearest < n, 0)
        return labels.sum(2) / n.T.clamp(1, neighbours)

    def answer(*parts: Tensor) -> Tensor:
        size = max(1, _CHUNK_VALUES // parts[0].shape[1] ** 2)
        chunks = zip(*(part.split(size) for part in parts), strict=True)
        return torch.cat([on_chunk(*chunk) for chunk in chunks])

    return AnyQuery(answer)


def _context_means(values: Tensor) -> Tensor:
    """Take running means of (B, K, C) values: row j is the mean of the first j, and row 0 is 0."""
    import torch

    n = torch.arange(1, values.shape[1], device=values.device)[:, None]
    return torch.nn.functional.pad(values[:, :-1].cumsum(1) / n, (0, 0, 1, 0))
