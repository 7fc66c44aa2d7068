"""The exact risk (expected squared error) of ridge on Gaussian tasks."""

import math
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from ridgelab import checks

LARGEST_DIM = 200  # a little above this, the Laguerre functions underflow where they matter
_NODES = 24  # Gauss-Legendre nodes in each panel of the quadrature


def ridge_risk(dim: int, points: int, noise_variance: float) -> NDArray[np.float64]:
    """Compute ridge's MSE on `gaussian` for K = 1 … points: σ² + σ² E tr (XᵀX + σ²I)⁻¹."""
    dim, points = checks.whole("dim", dim), checks.whole("points", points)
    noise_variance = checks.nonnegative("noise_variance", noise_variance)
    unseen = np.maximum(dim - np.arange(points), 0.0)  # directions that the context has not met
    if noise_variance == 0:
        return unseen
    if dim > LARGEST_DIM:
        raise ValueError(f"ridge_risk is verified for dim up to {LARGEST_DIM}, got {dim}")
    seen = [_shrinkage(min(n, dim), max(n, dim), noise_variance) for n in range(1, points)]
    return noise_variance + unseen + np.array([0.0, *seen])


def _shrinkage(rank: int, length: int, noise_variance: float) -> float:
    """E Σ f(s), f = σ² / (s² + σ²), over the singular values s of a rank × length Gaussian matrix.

    Their joint density is a determinant of functions φᵢ(s). By de Bruijn's formula, E Π g(s) is
    then the Pfaffian of Aᵢⱼ = ∫∫ sign(t − s) gφᵢ(s) gφⱼ(t), bordered by ∫ gφᵢ if the rank is odd.
    With g = 1 + εf, the derivative of its logarithm in ε is the sum that we want: ½ tr A⁻¹A′.
    The integrals are taken by quadrature.
    """
    centre, half_width = math.sqrt(length), math.sqrt(rank) + 8
    edges = np.arange(max(0.0, centre - half_width), centre + half_width, 0.5)
    # f falls from 1 to 0 around s = σ, so the panels halve in width until they are that small.
    if edges[0] == 0:
        halvings = np.arange(max(2, 2 - math.log2(noise_variance) / 2), 1, -1).astype(int)
        edges = np.concatenate([[0], 0.5**halvings, edges[1:]])
    nodes, weights, within = _quadrature()
    radii = np.diff(edges)[:, None] / 2
    s, ds = edges[:-1, None] + radii * (1 + nodes), radii * weights
    phi = _laguerre_functions(rank, length - rank, s)

    # ∫ φ from 0 to each node: whole panels, and the rest by the panel's interpolating polynomial.
    panels = (phi * ds).sum(2, keepdims=True)
    whole = panels.sum(1, keepdims=True)
    signed = whole - 2 * (panels.cumsum(1) - panels + radii * np.tensordot(phi, within, 1))

    def moments(g: NDArray[np.float64]) -> NDArray[np.float64]:
        """A′ for g = f · ds. For g = ds it is A, with the part inside the border doubled."""
        weighted = (phi * g).reshape(rank, -1)
        half = np.zeros((rank + rank % 2,) * 2)
        half[:rank, :rank] = weighted @ signed.reshape(rank, -1).T
        half[:rank, rank:] = weighted.sum(1, keepdims=True)
        return half - half.T

    plain = moments(ds)
    plain[:rank, :rank] /= 2
    derivative = moments(ds * noise_variance / (s**2 + noise_variance))
    return float(np.trace(np.linalg.solve(plain, derivative))) / 2


@cache
def _quadrature() -> tuple[NDArray[np.floating], ...]:
    """Nodes and weights on [−1, 1], and the matrix that integrates from −1 up to each node."""
    nodes, weights = legendre.leggauss(_NODES)
    to_coefficients = np.linalg.inv(legendre.legvander(nodes, _NODES - 1))
    return nodes, weights, legendre.legval(nodes, legendre.legint(to_coefficients, lbnd=-1))


def _laguerre_functions(count: int, power: int, s: NDArray[np.float64]) -> NDArray[np.float64]:
    """Orthonormal functions s^power exp(−s²/2) p(s²), for polynomials p of degree below `count`."""
    alpha = power - 0.5
    previous = np.zeros_like(s)
    functions = [np.exp(power * np.log(s) - s**2 / 2 + (math.log(2) - math.lgamma(alpha + 1)) / 2)]
    for i in range(count - 1):
        step = (2 * i + 1 + alpha - s**2) * functions[i] - math.sqrt(i * abs(i + alpha)) * previous
        previous = functions[i]
        functions.append(step / math.sqrt((i + 1) * (i + 1 + alpha)))
    return np.stack(functions)
