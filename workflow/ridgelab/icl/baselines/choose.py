"""Turn a built-in estimator's name into a predictor."""

from collections.abc import Callable
from typing import Any

from ridgelab import checks
from ridgelab.icl import tensor_checks
from ridgelab.icl.baselines import functions
from ridgelab.icl.baselines.bayes import bayes
from ridgelab.icl.baselines.forms import Known
from ridgelab.icl.baselines.registry import Baseline, look_up
from ridgelab.icl.distributions import choose as distributions
from ridgelab.icl.distributions.registry import why_no_bayes
from ridgelab.icl.predictor import Predictor


def baseline(
    name: str,
    *,
    noise_variance: float = 0.0,
    pool: Any = None,
    distribution: Any = None,
    **options: Any,
) -> Callable[[Any, Any], Any]:
    """A built-in estimator, as `predictor(x, y)` with the shapes and types of `ridge`.

    `bayes` is the posterior mean on `distribution`: by default the pool's, or else `gaussian`.
    Where that is unknown this raises `ValueError`; where it is too large, the predictor does.
    """
    chosen = look_up(name, options, has_pool=pool is not None)
    variance = checks.nonnegative("noise_variance", noise_variance)
    source = distributions.resolve(distribution, has_pool=pool is not None)

    def require_bayes(dim: int | None) -> None:
        if reason := why_no_bayes(source.family, source.options, dim):
            raise ValueError(f"there is no bayes on {source.name}: {reason}")

    def predict(x: Any, y: Any) -> Any:
        xs, ys = tensor_checks.prompts(x, y)
        tensor_checks.magnitude("x", xs)
        tensor_checks.magnitude("y", ys)
        _, points, dim = xs.shape
        if name == "bayes":
            distributions.refuse_misfit(source, dim, points)
            require_bayes(dim)
        tasks = None if pool is None else tensor_checks.pool(pool, dim).to(xs.device)
        if tasks is not None:
            tensor_checks.magnitude("pool", tasks)
        known = Known(variance, tasks, source, "auto", xs, ys, xs.device)
        return tensor_checks.like(build(chosen, known)(xs, ys), x)

    if name == "bayes":
        require_bayes(None)
    return predict


def build(chosen: Baseline, known: Known) -> Predictor:
    function = bayes if chosen.function == "bayes" else getattr(functions, chosen.function)
    return function(known, **chosen.options)
