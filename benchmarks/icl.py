"""How much faster ridge and dMMSE are than solving again for every K.

python benchmarks/icl.py [--device cuda] [--threads 2] [--repeats 7]
"""

import argparse
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import torch
from timing import medians
from torch import Tensor

sys.path.insert(0, str(Path(__file__).parent.parent / "workflow"))  # runs with nothing installed

import ridgelab

NOISE = 0.25
RIDGE = [(32_768, 16, 8), (4096, 41, 20), (65_536, 8, 3), (256, 129, 64)]  # prompts, K, D
DMMSE = [(256, 16, 8, 16_384), (64, 41, 20, 16_384), (1024, 8, 3, 4096), (16_384, 16, 8, 64)]


def ridge_for_each_k(x: Tensor, y: Tensor) -> Tensor:
    predictions = torch.zeros_like(y)
    penalty = NOISE * torch.eye(x.shape[2], device=x.device)
    for k in range(1, x.shape[1]):
        context = x[:, :k]
        w = torch.linalg.inv(context.mT @ context + penalty) @ (context.mT @ y[:, :k, None])
        predictions[:, k] = (x[:, k] * w[..., 0]).sum(1)
    return predictions


def dmmse_for_each_k(x: Tensor, y: Tensor, pool: Tensor) -> Tensor:
    predictions = torch.empty_like(y)
    for k in range(x.shape[1]):
        residuals = y[:, :k, None] - x[:, :k] @ pool.T
        weights = torch.softmax(residuals.square().sum(1) / (-2 * NOISE), dim=1)
        predictions[:, k] = (x[:, k] * (weights @ pool)).sum(1)
    return predictions


def compare(work: str, calls: Mapping[str, Callable[[], Tensor]], repeats: int) -> None:
    """Warm up, check that all agree, then time them in turns and print ratios of medians."""
    results = {name: call() for name, call in calls.items()}
    for result in results.values():
        torch.testing.assert_close(result, results["baseline"], atol=0.05, rtol=0)
    baseline, *others = (1e3 * seconds for seconds in medians(calls, repeats).values())
    cells = " | ".join(f"{each:.1f} ms, {baseline / each:.0f}×" for each in others)
    print(f"| {work} | {baseline:,.0f} ms | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no GPU on this machine")
    torch.set_num_threads(options.threads)
    where = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"{where}, {options.threads} threads, torch {torch.__version__}, float32, σ² = {NOISE}\n")
    print("| work | baseline | default path | torch path |\n|---|---|---|---|")
    for prompts, points, dim, *size in [*RIDGE, *DMMSE]:
        inputs = list(ridgelab.sample_prompts(dim, points, NOISE, prompts))
        work = f"{prompts:,} prompts, K = {points}, D = {dim}"
        if size:
            inputs.append(ridgelab.sample_pool(dim, *size))
        inputs = [tensor.to(options.device) for tensor in inputs]
        ours = partial(ridgelab.dmmse if size else ridgelab.ridge, *inputs, NOISE)
        calls = {
            "baseline": partial(dmmse_for_each_k if size else ridge_for_each_k, *inputs),
            "default": ours,
            "torch": partial(ours, backend="torch"),
        }
        compare(
            f"dMMSE, {work}, M = {size[0]:,}" if size else f"ridge, {work}", calls, options.repeats
        )


if __name__ == "__main__":
    main()
