"""The built-in estimators, by name. The config reads this, so it loads neither torch nor NumPy.

No experiment imports this file. A job is given the functions of the estimators that it scores, so
its cache key does not change when another file of estimators is added.
"""

from collections.abc import Mapping

from ridgelab import names
from ridgelab.icl.baselines import averages, pool_priors, regression
from ridgelab.icl.baselines.definition import BuiltIn
from ridgelab.icl.options import Options, complete

_FILES = [regression, averages, pool_priors]

BASELINES: dict[str, BuiltIn] = {
    each.name: each for file in _FILES for each in vars(file).values() if isinstance(each, BuiltIn)
}
NEED_A_POOL = {name for name, each in BASELINES.items() if each.needs_pool}


def options_of(name: str, given: Mapping[str, object], has_pool: bool = True) -> Options:
    """Check an estimator's name and the options given for it, and fill in the defaults."""
    names.refuse_unknown("estimator", name, BASELINES)
    if BASELINES[name].needs_pool and not has_pool:
        raise ValueError(f"{name} needs a pool of tasks, and there is none")
    return complete(name, BASELINES[name].options, given)
