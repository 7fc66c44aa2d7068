"""Turn a built-in estimator's name into a predictor."""

from collections.abc import Callable, Mapping
from functools import partial

from ridgelab import checks
from ridgelab.icl import tensor_checks
from ridgelab.icl.baselines.problem import Baseline, Problem
from ridgelab.icl.baselines.registry import BASELINES, options_of
from ridgelab.icl.distributions.make import Source, as_distribution, refuse_wrong_size
from ridgelab.icl.distributions.registry import why_no_bayes
from ridgelab.icl.tensor_checks import TensorOrArray, Values


def baseline(
    name: str,
    *,
    noise_variance: float = 0.0,
    pool: TensorOrArray | None = None,
    distribution: Source | None = None,
    **options: object,
) -> Callable[[Values, Values], Values]:
    """Return a built-in estimator, as `predictor(x, y)` with the shapes and types of `ridge`.

    `bayes` is the posterior mean on `distribution`: by default the pool's, or else `gaussian`.
    If that mean has no known formula, this call raises `ValueError`. If it has too many terms at
    the dimension of x, the predictor does.
    """
    chosen = look_up(name, options, has_pool=pool is not None)
    noise_variance = checks.nonnegative("noise_variance", noise_variance)
    source = as_distribution(distribution, has_pool=pool is not None)

    def require_bayes(dim: int | None) -> None:
        if reason := why_no_bayes(source.family, source.options, dim):
            raise ValueError(f"there is no bayes on {source.name}: {reason}")

    def predict(x: Values, y: Values) -> Values:
        xs, ys = tensor_checks.prompts(x, y)
        tensor_checks.magnitude("x", xs)
        tensor_checks.magnitude("y", ys)
        _, points, dim = xs.shape
        if name == "bayes":
            refuse_wrong_size(source, dim, points)
            require_bayes(dim)
        tasks = None if pool is None else tensor_checks.pool(pool, dim).to(xs.device)
        if tasks is not None:
            tensor_checks.magnitude("pool", tasks)
        problem = Problem(noise_variance, tasks, source, "auto", xs, ys, xs.device)
        return tensor_checks.like(chosen.make(problem)(xs, ys), x)

    if name == "bayes":
        require_bayes(None)
    return predict


def look_up(name: str, options: Mapping[str, object], has_pool: bool = True) -> Baseline:
    """Check a built-in estimator's name and options, and return it ready for the scorer."""
    options = options_of(name, options, has_pool)
    return Baseline(name, partial(BASELINES[name], **options))
