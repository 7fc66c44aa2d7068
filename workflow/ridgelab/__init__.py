"""Bayesian baselines for in-context regression, least-squares solvers and polynomial fits."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use: torch and numba take seconds to load.
_HOMES = {
    "baseline": "icl.baselines.by_name",
    "distribution": "icl.distributions.make",
    "dmmse": "icl.estimators",
    "evaluate": "icl.scoring.evaluate",
    "fit_polynomial": "polynomial.fit",
    "linear_attention_risk": "icl.models.linear_attention",
    "load_fit": "polynomial.fit",
    "load_transformer": "icl.models.checkpoint",
    "plot_mse_vs_k": "plots.in_context",
    "plot_mse_vs_m": "plots.in_context",
    "ridge": "icl.estimators",
    "ridge_posterior": "icl.estimators",
    "ridge_risk": "icl.risk",
    "sample_pool": "icl.distributions.make",
    "sample_prompts": "icl.distributions.make",
    "solve": "solvers.solve",
    "theme": "plots.theme",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ridgelab' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"ridgelab.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
