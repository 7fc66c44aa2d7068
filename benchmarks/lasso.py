"""How much faster lasso is than scikit-learn's fit for each prompt and K, at equal accuracy.

python benchmarks/lasso.py [--threads 2] [--repeats 5] [--subset 8]
"""

import argparse
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import sklearn
import torch
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LassoLars, lars_path
from timing import medians

sys.path.insert(0, str(Path(__file__).parent.parent / "workflow"))  # runs with nothing installed

import ridgelab

PROMPTS, POINTS, DIM, NOISE, ALPHA = 1280, 41, 20, 0.25, 0.01

Array = NDArray[np.float64]


def for_each_k(weights: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
    predictions = np.zeros_like(y)
    for prompt in range(len(x)):
        for k in range(1, POINTS):
            predictions[prompt, k] = x[prompt, k] @ weights(x[prompt, :k], y[prompt, :k])
    return predictions


def by_scikit_learn(model: type, x: Array, y: Array, **options: float) -> Callable[[], Array]:
    estimator = model(ALPHA, fit_intercept=False, **options)
    return partial(for_each_k, lambda xs, ys: estimator.fit(xs, ys).coef_, x, y)


def optimum(x: Array, y: Array) -> Array:
    """Solve exactly for the signs that LARS finds, and check that this is the minimum."""
    path = lars_path(x, y, alpha_min=ALPHA, method="lasso")[2]
    signs = np.sign(path[:, -1].round(12))
    active, penalty, w = signs != 0, len(x) * ALPHA, np.zeros(DIM)
    columns = x[:, active]
    w[active] = np.linalg.solve(columns.T @ columns, columns.T @ y - penalty * signs[active])
    if (np.sign(w) != signs).any() or abs(x.T @ (y - x @ w)).max() > penalty * (1 + 1e-8):
        sys.exit("LARS missed the optimum, so there is nothing to measure errors from")
    return w


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--subset", type=int, default=8, help="prompts that scikit-learn fits")
    options = parser.parse_args()
    if not 1 <= options.subset <= PROMPTS:
        parser.error(f"--subset must be from 1 to {PROMPTS}")
    torch.set_num_threads(options.threads)
    warnings.simplefilter("ignore", ConvergenceWarning)  # the table shows what that costs
    prompts = ridgelab.sample_prompts(DIM, POINTS, NOISE, PROMPTS)
    x, y = (part[: options.subset].double().numpy() for part in prompts)
    exact = for_each_k(optimum, x, y)

    def error(call: Callable[[], object]) -> float:
        return float(abs(np.asarray(call())[: len(x)] - exact).max())

    ours = partial(ridgelab.baseline("lasso", alpha=ALPHA), *prompts)
    calls: dict[str, Callable[[], object]] = {
        "ridgelab": ours,
        "`LassoLars`": by_scikit_learn(LassoLars, x, y),
        "`Lasso`, default tolerance": by_scikit_learn(Lasso, x, y),
    }
    errors = {name: error(call) for name, call in calls.items()}
    for tolerance in (1e-8, 1e-9, 1e-10, 1e-11, 1e-12):  # the loosest that is as accurate as ours
        tight = by_scikit_learn(Lasso, x, y, tol=tolerance, max_iter=10**6)
        if (reached := error(tight)) <= errors["ridgelab"]:
            break
    name = f"`Lasso`, tolerance {tolerance:g}"
    calls[name], errors[name] = tight, reached
    seconds = medians(calls, options.repeats)

    print(
        f"CPU, torch {torch.__version__}, scikit-learn {sklearn.__version__}; {PROMPTS:,} prompts, "
        f"K = {POINTS}, D = {DIM}, α = {ALPHA}; medians of {options.repeats} alternating runs.\n"
        f"ridgelab takes and returns float32, on {options.threads} threads. scikit-learn fits the "
        f"first {len(x)} prompts in float64, one at a time, and its time is scaled to all.\n"
        f"The error is the largest in a prediction on those {len(x)}, from the optimum's.\n"
    )
    print("| method | time | error | ridgelab's speed-up |\n|---|---|---|---|")
    for name, call in calls.items():
        total = seconds[name] * (1 if call is ours else PROMPTS / len(x))
        ratio = total / seconds["ridgelab"]
        print(f"| {name} | {total:.3g} s | {errors[name]:.1e} | {ratio:,.0f}× |")


if __name__ == "__main__":
    main()
