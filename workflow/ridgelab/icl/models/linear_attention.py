"""One layer of linear attention, trained on endless prompts: its weights, and its exact risk.

A task w is a prompt's D weights, a pool is a fixed set of M tasks, and risk is the expected MSE.
From n examples the layer estimates w as Γ[h, t / D], with h the mean of yᵢxᵢ and t that of yᵢ².
Each n has its own Γ, the least-squares one. Below, s = ‖w‖² + σ², and ⟨·⟩ is a mean over the pool.

Without noise t = w·h, so for a pool of like tasks the normal equations are nearly singular. We
solve them for h and t − m·h instead, with m = ⟨sw⟩ / ⟨s⟩. With r = s − m·w, Isserlis' theorem gives

    E hhᵀ = (1 + 1/n) ⟨wwᵀ⟩ + ⟨s⟩ I / n          E whᵀ = ⟨wwᵀ⟩
    E h(t − m·h) = (1 + 1/n) ⟨rw⟩                E w(t − m·h) = ⟨rw⟩
    E (t − m·h)² = (1 + 1/n) ⟨r²⟩ + ⟨s (‖w − m‖² + σ²)⟩ / n

On the axes of ⟨wwᵀ⟩ the first is diagonal, so one decomposition serves every n.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ridgelab import checks

Array = NDArray[np.float64]

_CHUNK_VALUES = 2**18  # the most numbers of a pool, or of Γ's rows, that are worked on at once
_ROUNDING = 1e-14
_LARGEST = 1e60  # the limit on a pool's values, as in `tensor_checks`


def linear_attention_risk(
    dim: int, points: int, noise_variance: float, pool: ArrayLike | None = None
) -> dict[str, Array]:
    """Compute the exact MSE, for K = 1 … points, of one attention layer trained on `pool`.

    The result has an entry for prompts from `pool`, and one for `gaussian`. With no pool the layer
    is trained on `gaussian`, and both entries are its risk there.
    """
    dim, points = checks.whole("dim", dim), checks.whole("points", points)
    noise_variance = checks.nonnegative("noise_variance", noise_variance)
    examples = np.arange(points)
    if pool is None:
        risk = noise_variance + dim / (1 + examples / (dim + 1 + noise_variance))
        return {"pool": risk, "gaussian": risk.copy()}
    layer, size = train(_checked(pool, dim), noise_variance), max(1, _CHUNK_VALUES // dim)
    parts = [layer.risks(examples[at : at + size]) for at in range(0, points, size)]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Weights(NamedTuple):
    """A layer's Γ, with a row for each number of examples n.

    On the layer's axes and in its unit, the estimate of w is gain ∘ h + slope (t − centre·h).
    """

    gain: Array
    slope: Array
    centre: Array


@dataclass(frozen=True)
class Layer:
    """A trained layer, held as the moments of its pool, which fix Γ at every n.

    Vectors are given on `axes`, and in `unit`.
    """

    noise_variance: float
    unit: float  # tasks and labels are divided by it, so that fourth powers stay in range
    axes: Array  # (D, min(D, M)): eigenvectors of ⟨wwᵀ⟩ that span the pool
    spectrum: Array  # their eigenvalues
    mean_s: float
    m: Array
    mean_rw: Array
    mean_rr: float
    spread: float  # ⟨s (‖w − m‖² + σ²)⟩

    def weights(self, examples: NDArray[np.integer]) -> Weights:
        """Solve for Γ at each n, taking the least norm among equal fits. At n = 0, Γ is 0."""
        n = examples[:, None].astype(float)
        mean_s = self.mean_s or 1.0  # if every label is 0, any positive value gives Γ = 0
        diagonal = (n + 1) * self.spectrum + mean_s  # of n E hhᵀ
        gain = n * self.spectrum / diagonal
        explained = (n + 1) * self.mean_rw / diagonal  # the regression of t − m·h on h
        if self.spread:
            residual = (n + 1) * (self.mean_rr - explained @ self.mean_rw[:, None]) + self.spread
            slope = n * mean_s * self.mean_rw / diagonal / residual
        else:  # There is no noise and one task, zeros aside. So t = m·h, and any slope would fit.
            m = self.unit * self.m
            slope = gain * self.unit * m / (m @ m + len(self.axes) ** 2)
        return Weights(gain, slope, self.m + explained)

    def risks(self, examples: NDArray[np.integer]) -> dict[str, Array]:
        """The MSE on each distribution, after each number of examples."""
        gain, slope, centre = self.weights(examples)
        dim, rank = self.axes.shape
        noise_variance, n = self.noise_variance, np.maximum(examples, 1)
        # A least-squares fit leaves E‖w‖² − E w·ŵ of the task unexplained.
        through_t = slope * (self.mean_rw - self.spectrum * (centre - self.m))
        on_pool = noise_variance + self.unit**2 * ((1 - gain) @ self.spectrum - through_t.sum(1))

        # On Gaussian tasks h and t are uncorrelated. h's matrix is G = diag(gain) − slope centreᵀ.
        cross, slope_squared = slope * centre, (slope**2).sum(1)
        rank_one = slope_squared * (centre**2).sum(1)
        size = (gain * (gain - 2 * cross)).sum(1) + rank_one  # ‖G‖²
        bias = dim - rank + ((1 - gain) * (1 - gain + 2 * cross)).sum(1) + rank_one  # ‖I − G‖²
        rms_s = math.hypot(dim + noise_variance, math.sqrt(2 * dim))
        from_t = (1 + 2 / n) * (np.sqrt(slope_squared) * rms_s / self.unit) ** 2
        on_gaussian = noise_variance + bias + (dim + 1 + noise_variance) / n * size + from_t
        return {"pool": on_pool, "gaussian": on_gaussian}


def train(pool: NDArray[np.floating], noise_variance: float) -> Layer:
    """Fit the layer to an (M, D) pool of finite values, which is never copied whole."""
    count, dim = pool.shape
    largest = max(pool.argmax(), pool.argmin(), key=lambda at: abs(float(pool.flat[at])))
    scale = max(abs(float(pool.flat[largest])), math.sqrt(noise_variance))
    unit = 2.0 ** (math.frexp(scale)[1] - 1)  # a power of two, so that dividing by it is exact
    scaled_noise = noise_variance / unit / unit
    # Tasks are measured from one of them, so that equal tasks differ from m by exactly 0.
    anchor = pool[largest // dim].astype(float) / unit

    def chunks() -> Iterator[tuple[Array, Array]]:
        size = max(dim, _CHUNK_VALUES // dim)
        for at in range(0, count, size):
            w = pool[at : at + size].astype(float) / unit
            yield w, np.einsum("md,md->m", w, w) + scaled_noise

    sum_s, sum_offsets = 0.0, np.zeros(dim)
    for w, s in chunks():
        sum_s += s.sum()
        sum_offsets += s @ (w - anchor)
    shift = sum_offsets / (sum_s or 1.0)

    sum_rw, sum_rr, spread = np.zeros(dim), 0.0, 0.0
    for w, s in chunks():
        offsets = w - anchor - shift
        r = np.einsum("md,md->m", w, offsets) + scaled_noise
        sum_rw += r @ w
        sum_rr += r @ r
        spread += s @ (np.einsum("md,md->m", offsets, offsets) + scaled_noise)
    # ⟨rw⟩ is exactly 0 for a symmetric pool, and at D = 1 without noise. If such a pool is tiny,
    # the far larger t of Gaussian tasks would magnify what rounding left.
    if np.linalg.norm(sum_rw) < _ROUNDING * math.sqrt(sum_rr * sum_s):
        sum_rw[:] = 0

    if count < dim:
        axes, singular_values, _ = np.linalg.svd(next(chunks())[0].T, full_matrices=False)
        spectrum = singular_values**2
    else:
        spectrum, axes = np.linalg.eigh(sum(w.T @ w for w, _ in chunks()))
    return Layer(
        noise_variance,
        unit,
        axes,
        spectrum=spectrum.clip(0) / count,
        mean_s=sum_s / count,
        m=(anchor + shift) @ axes,
        mean_rw=sum_rw @ axes / count,
        mean_rr=sum_rr / count,
        spread=spread / count,
    )


def _checked(pool: Any, dim: int) -> NDArray[np.floating]:
    """Check a pool and return it as an array. Unlike `tensor_checks`, this loads no torch."""
    try:
        if hasattr(pool, "detach"):
            narrow = pool.is_floating_point() and pool.itemsize < 4  # NumPy has no bfloat16
            pool = (pool.float() if narrow else pool).numpy(force=True)
        tasks = np.asarray(pool)
    except (TypeError, ValueError, RuntimeError) as error:
        raise ValueError(f"pool must be a tensor or an array of numbers: {error}") from None
    if tasks.shape[1:] != (dim,) or len(tasks) == 0 or tasks.dtype.kind not in "biuf":
        raise ValueError(
            f"pool must be real, of shape (M, {dim}), got {tasks.dtype} of shape {tasks.shape}"
        )
    low, high = float(tasks.min()), float(tasks.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError("pool holds NaN or infinite values")
    if max(-low, high) > _LARGEST:
        raise ValueError(f"pool holds values beyond {_LARGEST:g}, too large to compute with")
    return tasks
