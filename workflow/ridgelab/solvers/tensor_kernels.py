"""The functions that `kernels.py` documents, for tensors. None waits for the device to finish."""

import numpy as np

from ridgelab.solvers.arrays import Array, from_numpy, namespace

BLOCK_ROWS = 512  # SGD samples that one triangular solve handles


def scan(x: Array, y: Array) -> tuple[Array, Array, Array]:
    norm = namespace(x).linalg.vector_norm  # unlike (x * x).sum(), it makes no copy of X
    return y @ x, norm(x, dim=0) ** 2, norm(x, dim=1).max() ** 2


def residual_pass(x: Array, y: Array, w: Array, y_weight: float) -> tuple[Array, Array]:
    residual = y.addmv(x, w, beta=-y_weight)
    return residual @ x, residual @ residual


def gd_steps(x: Array, y: Array, w: Array, decay: float, rates: np.ndarray) -> None:
    for rate in rates.tolist():
        w.addmv_(x.T, y.addmv(x, w, beta=-1), beta=1 - rate * decay, alpha=-rate / len(x))


def sgd_steps(
    x: Array,
    y: Array,
    w: Array,
    decay: float,
    rates: np.ndarray,
    rows: np.ndarray,
    iterate_sum: Array,
) -> None:
    block = max(1, BLOCK_ROWS // rows.shape[1])
    blocks = (from_numpy(values, like=x).split(block) for values in (rates, rows))
    for block_rates, block_rows in zip(*blocks, strict=True):
        iterates = _sgd_block(x[block_rows], y[block_rows], w, decay, block_rates)
        iterate_sum += iterates.sum(0)
        w.copy_(iterates[-1])


def _sgd_block(x: Array, y: Array, w: Array, decay: float, rates: Array) -> Array:
    """Compute the iterates (steps, d) of SGD on batches x (steps, batch, d), with no loop.

    Launching a GPU kernel costs far more than a step. But each residual is linear in the earlier
    residuals, so a single triangular solve finds them all.
    """
    torch = namespace(x)
    steps, batch, _ = x.shape
    t = torch.arange(steps + 1, device=x.device)
    # The penalty shrinks w at each step. kept[t, u] is the product of those factors from time u to
    # time t, and effect[t, u] is the weight that the gradients of step u have in w at time t.
    shrink = torch.cat([rates.new_ones(1), 1 - rates * decay])
    kept = torch.where(t[:, None] > t, shrink[:, None], 1.0).cumprod(0).tril()
    effect = kept[:, 1:] * rates / batch
    residuals = kept[:-1, :1] * (x @ w) - y
    if steps > 1:
        coupling = torch.einsum("tad,ubd->taub", x, x) * effect[:-1, None, :, None]
        residuals = torch.linalg.solve_triangular(
            coupling.reshape(steps * batch, -1),
            residuals.reshape(-1, 1),
            upper=False,
            unitriangular=True,
        ).reshape(steps, batch)
    return kept[1:, :1] * w - effect[1:] @ torch.einsum("ta,tad->td", residuals, x)
