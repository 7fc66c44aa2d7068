"""The normal equations of the Newton basis, with or without an intercept, and their rank."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ridgelab.polynomial import kernels
from ridgelab.polynomial.basis import STEP, Steps, in_monomials, newton_basis, through_origin
from ridgelab.polynomial.kernels import Wide

# A column this close to the span of the others, relative to its length, counts as dependent. Any
# closer, and the squared condition number would leave the fitted values fewer than 9 digits.
_DEPENDENT = 1e-11
# The most that is put down to the rounding of the data, however far they lie from the origin.
_NEGLIGIBLE = 1e-7
_SAMPLE = 1024  # rows on which a constraint is tested
ROUNDING = 1e-30  # of the arithmetic
_ALIKE = 1e-6  # the least share of a variable's highest power that may be its own


@dataclass(frozen=True)
class Constraint:
    """A polynomial that is 0 on the data but not at the origin, as a + b − 1 for indicators."""

    place: int  # of the basis function that it replaces
    weights: Wide
    slack: float  # up to which its value counts as 0


@dataclass(frozen=True)
class NormalEquations:
    """All that a fit needs of the data. A lower degree uses the leading rows and columns."""

    variables: int
    rows: int
    shear: NDArray[np.float64] | None  # if given, `steps` are in the variables shear @ x
    steps: Steps
    to_raw: Wide
    gram: Wide  # of the basis, and last of (y − shift)·scale
    lengths: NDArray[np.float64]  # of those columns
    shift: complex
    scale: float
    noise: float  # in a column, relative to its length
    constant: bool  # whether y is
    mix: Wide | None = None  # with no intercept, the combinations of `steps` that are the basis
    constraint: Constraint | None = None


def normal_equations(data: Wide, degree: int, intercept: bool) -> NormalEquations:
    """For the last row of `data` as a polynomial in the other rows."""
    shift = data[-1, 0] if intercept else 0j
    full = _gather(data, degree, shift)
    if (shear := _shear(full, degree)) is not None:
        full = _gather(data, degree, shift, shear)
    if intercept:
        return full
    # Indicators that sum to 1 bring the constant back. Beside powers of a timestamp, which are
    # vast at the origin, the plain basis would hold it only in digits that count as rounding.
    plain = _without_intercept(full)
    if len(_null_space(plain)[0]) and (constraint := _constraint(full, data[:-1])):
        return _without_intercept(_constrained(full, constraint))
    return plain


def involved(equations: NormalEquations, null: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each row of `null`, a polynomial that vanishes on the data, the monomials in it."""
    size = null.shape[1]
    shares, to_raw = np.abs(null) * equations.lengths[:size], equations.to_raw[:size, :size].real
    null = np.where((shares > _NEGLIGIBLE * shares.max(1, keepdims=True)) | (null == 1), null, 0)
    return np.abs(null @ to_raw.T) > _DEPENDENT * (np.abs(null) @ np.abs(to_raw.T))


def _gather(
    data: Wide, degree: int, shift: complex, shear: NDArray[np.float64] | None = None
) -> NormalEquations:
    """The equations with an intercept, in one pass over the rows."""
    x, y = data[:-1], data[-1]
    if shear is not None:
        data = np.vstack([kernels.matmul(shear, x), y])
    steps = newton_basis(data[:-1], degree)
    scale = math.ldexp(1.0, -max(math.frexp(np.abs(y.real).max())[1], -1000))
    with_y = np.empty(len(steps) + 1, STEP)
    with_y[:-1], with_y[-1] = steps, (0, len(x), shift, scale)
    gram = kernels.gram(data, with_y)
    return NormalEquations(
        variables=len(x),
        rows=len(y),
        shear=shear,
        steps=steps,
        to_raw=in_monomials(steps, np.eye(len(x)) if shear is None else shear, degree),
        gram=gram,
        lengths=np.sqrt(gram.diagonal().real),
        shift=shift,
        scale=scale,
        noise=_noise(x, data[:-1]),
        constant=bool(np.all(y == y[0])),
    )


def _noise(x: Wide, sheared: Wide) -> float:
    """How far a basis column may be off, relative to its length, because x itself was rounded.

    Fahrenheit is a function of Celsius although its floats are not. Integers are exact.
    """
    noise = _DEPENDENT
    for given, used in zip(x.real, sheared.real, strict=True) if len(x) > 1 else ():
        if (width := np.ptp(used)) > 0 and np.any(given != np.rint(given)):
            noise = max(noise, 8 * np.spacing(np.abs(given).max()) / width)
    return min(noise, _NEGLIGIBLE)


def _shear(full: NormalEquations, degree: int) -> NDArray[np.float64] | None:
    """Where a variable nearly follows from earlier ones, the matrix that leaves what does not.

    Start and end times become start and duration. Otherwise the duration's square would be lost
    in the last digits of theirs. The polynomials of a degree are the same in either variables.
    """
    if degree < 2 or full.variables < 2:
        return None
    linear = slice(full.variables + 1)
    lengths = full.lengths[linear]
    upper, regressions = kernels.cholesky(full.gram[linear, linear].copy(), lengths * full.noise)
    own = (upper.diagonal().real / lengths)[1:]  # the share that is a variable's own
    alike = (own > 0) & (own < _ALIKE ** (1 / degree))
    if not alike.any():
        return None
    scales = full.steps["scale"][linear][1:]
    slopes = regressions[1:, 1:].real
    needed = np.abs(slopes) * lengths[1:] > 10 * (own * lengths[1:])[:, None]
    return np.eye(full.variables) - slopes * scales / scales[:, None] * (needed & alike[:, None])


def _without_intercept(full: NormalEquations) -> NormalEquations:
    mix = through_origin(full.to_raw[0], full.lengths[:-1])
    change = np.pad(mix, (0, 1))
    change[-1, -1] = 1
    return replace(
        full,
        mix=mix,
        to_raw=kernels.matmul(mix, full.to_raw[1:].T).T,
        gram=kernels.matmul(change, kernels.matmul(change, full.gram).T),
        lengths=np.abs(change.real) @ full.lengths,
    )


def _null_space(equations: NormalEquations) -> tuple[NDArray[np.intp], Wide]:
    """The dependent basis functions, and each less its regression on those before it."""
    noise = equations.lengths[:-1] * equations.noise
    upper, regressions = kernels.cholesky(equations.gram[:-1, :-1].copy(), noise)
    places = np.flatnonzero(upper.diagonal().real == 0)
    return places, (np.eye(len(upper)) - regressions)[places]


def _constraint(full: NormalEquations, x: Wide) -> Constraint | None:
    """That of the lowest degree, if the data obey any."""
    sample = x[:, :: x.shape[1] // _SAMPLE + 1].copy()
    sample = sample if full.shear is None else kernels.matmul(full.shear, sample)
    for place, weights in zip(*_null_space(full), strict=True):
        breach = np.abs(kernels.evaluate(sample, full.steps, weights).real).max()
        size = np.abs(weights.real) @ full.lengths[:-1]
        at_origin = kernels.matmul(full.to_raw[:1], weights)[0].real
        # The last digits of a weight count for much where its function is vast.
        rounding = ROUNDING * np.abs(weights.real).max() * np.abs(full.to_raw[0, : place + 1]).sum()
        if abs(at_origin) > max(breach / _DEPENDENT, rounding / _NEGLIGIBLE):
            return Constraint(int(place), weights, float(full.noise * size))
    return None


def _constrained(full: NormalEquations, constraint: Constraint) -> NormalEquations:
    """With the constraint in the basis, where it cancels any value at the origin for nothing."""
    to_raw, gram, lengths = full.to_raw.copy(), full.gram.copy(), full.lengths.copy()
    to_raw[:, constraint.place] = kernels.matmul(full.to_raw, constraint.weights)
    gram[constraint.place] = gram[:, constraint.place] = lengths[constraint.place] = 0
    return replace(full, to_raw=to_raw, gram=gram, lengths=lengths, constraint=constraint)
