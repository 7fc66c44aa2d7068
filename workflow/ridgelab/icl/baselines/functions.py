"""A function for each estimator in the registry. It returns a predictor, which checks nothing."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ridgelab.icl.baselines.forms import AnyQuery, Known, from_weights
from ridgelab.icl.distributions.registry import rank_of_x
from ridgelab.icl.kernels import dispatch
from ridgelab.icl.models.linear_attention import train
from ridgelab.icl.predictor import Predictor
from ridgelab.icl.sampling import Array, as_array
from ridgelab.icl.transforms import is_transformed, readable

_CHUNK_VALUES = 2**22  # the most numbers in a chunk's K × K matrices
_LEAST_PIVOT = 1e-14  # as a share of its diagonal entry


def ridge(known: Known, penalty: float | None) -> Predictor:
    return known.ridge(known.noise_variance if penalty is None else penalty)


def least_squares(known: Known) -> Predictor:
    """Ordinary least squares. With fewer examples than dimensions, it is of minimum norm."""
    return known.ridge(0)


def lasso(known: Known, alpha: float) -> Predictor:
    """w minimises ‖y − Xw‖² / 2n + α‖w‖₁ over the n examples of each context."""
    return from_weights(lambda x, y: dispatch.lasso(x, y, alpha, known.backend))


def gradient_descent(known: Known, steps: int, step_size: float | None) -> Predictor:
    """`steps` steps from w = 0 on ‖Xw − y‖² / 2n, over the n examples of each context.

    The default step is n / (1 + ‖XᵀX‖), in Frobenius' norm. It is below 1 / λmax, so never
    diverges; without the 1 it would fit one example exactly, with an error of infinite mean.
    """

    def weights(x: Tensor, y: Tensor) -> Tensor:
        result = dispatch.gradient_descent(x, y, steps, step_size)
        if step_size and not readable(result).isfinite().all():
            raise ValueError(
                f"gradient_descent diverged: lower step_size from {step_size:g}, or leave it out"
            )
        return result

    return from_weights(weights)


def averaging(known: Known) -> Predictor:
    """w is the mean of yᵢxᵢ over the context."""
    return from_weights(lambda x, y: _context_means(x * y[..., None]))


def linear_attention(known: Known) -> Predictor:
    """One layer, trained on endless prompts from the pool, or from `gaussian` if there is none."""
    _, points, dim = known.x.shape
    pool, variance = known.pool, known.noise_variance

    def shrunk_average(x: Tensor, y: Tensor) -> Tensor:
        n = torch.arange(points, dtype=x.dtype, device=x.device)[:, None]
        return n / (n + dim + 1 + variance) * _context_means(x * y[..., None])

    if pool is None or pool.is_meta:  # a meta tensor has no values to train on
        return from_weights(shrunk_average)
    layer = train(_values(pool), variance)
    arrays = (layer.axes, *layer.weights(np.arange(points)))
    axes, gain, slope, centre = (torch.as_tensor(each, device=pool.device) for each in arrays)

    def answer(x: Tensor, y: Tensor, queries: Tensor) -> Tensor:
        # In float64, since t − centre·h can be a small difference with a large slope.
        labels = y.double()[..., None]
        h, t = _context_means(x.double() @ axes * labels), _context_means(labels**2)
        w = gain * h + slope * (t / layer.unit - (centre * h).sum(2, keepdim=True))
        return (queries.double() @ axes * w).sum(2).to(x.dtype)

    return AnyQuery(answer)


def nearest_neighbours(known: Known, neighbours: int) -> Predictor:
    """The mean label of the nearest x in the context, or of all while there are fewer."""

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


def dmmse(known: Known) -> Predictor:
    assert known.pool is not None
    return known.dmmse(known.pool)


def smoothed_dmmse(known: Known, variance: float) -> Predictor:
    """The posterior mean when a task is one from the pool plus N(0, variance · I).

    Given the pool's task w, y is N(Xw, LLᵀ) with LLᵀ = variance · XXᵀ + σ²I. So L⁻¹ turns the
    prompt into one for plain dMMSE with unit noise, and, being triangular, keeps it causal.
    """
    noise, pool, backend = known.noise_variance, known.pool, known.backend
    assert pool is not None
    if variance == 0:
        return dmmse(known)
    # With almost no noise, as many examples as x's rank determine the task, and L is singular
    # beyond them. So later predictions are those of least squares.
    noiseless, exact_fit = noise < 1e-10 * variance, least_squares(known)
    options = known.distribution.options if known.distribution.family else {}

    def by_whitening(x: Tensor, y: Tensor) -> Tensor:
        identity = torch.eye(x.shape[1], dtype=x.dtype, device=x.device)
        signal = variance * x @ x.mT
        # With no noise, a repeated example would leave a pivot of rounding alone, of either sign.
        diagonal = (_LEAST_PIVOT * signal).clamp_min(max(noise, 1e-100))
        factor = torch.linalg.cholesky_ex(signal + diagonal * identity).L
        white = torch.linalg.solve_triangular(factor, torch.cat([x, y[..., None]], 2), upper=False)
        expected = dispatch.dmmse(white[..., :-1], white[..., -1], pool, 1.0, "float64", backend)
        from_context = (factor.tril(-1) @ white[..., -1:])[..., 0]
        return from_context + factor.diagonal(dim1=1, dim2=2) * expected

    def predict(x: Tensor, y: Tensor) -> Tensor:
        points = rank_of_x(options, x.shape[2]) if noiseless else x.shape[1]
        size = max(1, _CHUNK_VALUES // points**2)
        chunks = zip(*(part[:, :points].double().split(size) for part in (x, y)), strict=True)
        early = torch.cat([by_whitening(*chunk) for chunk in chunks]).to(x.dtype)
        return torch.cat([early, exact_fit(x, y)[:, points:]], 1) if noiseless else early

    return predict


def _context_means(values: Tensor) -> Tensor:
    """Of (B, K, C) values, row j is the mean of the first j. Row 0 is 0."""
    n = torch.arange(1, values.shape[1], device=values.device)[:, None]
    return pad(values[:, :-1].cumsum(1) / n, (0, 0, 1, 0))


def _values(pool: Tensor) -> Array:
    """Inside `torch.func.grad`, a tensor can be read only as a list."""
    return np.asarray(pool.tolist() if is_transformed(pool) else as_array(pool))
