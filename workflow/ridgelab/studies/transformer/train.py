"""Train one model on one pool."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ridgelab import files
from ridgelab.icl import tensor_checks
from ridgelab.icl.sampling import sample_prompts
from ridgelab.icl.transformer import Transformer
from ridgelab.progress import progress
from ridgelab.streams import stream

_SECONDS_BETWEEN_SAVES = 60


def train(
    setting: Mapping[str, Any],
    pools: NDArray[np.float32],
    model: Mapping[str, int],
    batch_size: int,
    steps: int,
    learning_rate: float,
    warmup: float,
    snapshots: int,
    seed: int,
    device: str,
    resume: Path,
) -> dict[str, Any]:
    """A checkpoint: the `shape` of the `Transformer`, and its `weights` at evenly spaced steps.

    A step's prompts and rate depend on its number alone, so the weights and Adam's state are all
    that `resume` must hold for a killed run to end where an undisturbed one does.
    """
    tensor_checks.device(device)
    if device == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True)
    pool = torch.from_numpy(pools[0])
    shape = {"dim": setting["dim"], "points": setting["points"], **model}
    network = Transformer(**shape)
    network.initialise(stream(seed, "model"))
    optimiser = torch.optim.Adam(network.to(device).parameters(), fused=True)
    done, weights = 0, {}
    if resume.exists():
        saved = files.read(resume)
        done, weights = saved["done"], saved["weights"]
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        print(f"M = {len(pool)}: resuming after step {done}")

    snapshot_steps = {-(-steps * part // snapshots) for part in range(1, snapshots + 1)}
    last_save = time.monotonic()
    for step in progress(range(done + 1, steps + 1), f"Training on M = {len(pool)}"):
        optimiser.param_groups[0]["lr"] = learning_rate * triangle(step, steps, warmup)
        prompts = sample_prompts(
            **setting, prompts=batch_size, pool=pool, seed=seed, training_step=step
        )
        x, y = (part.to(device) for part in prompts)
        loss = torch.nn.functional.mse_loss(network(x, y), y)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if step in snapshot_steps or time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
            if not loss.isfinite():
                raise ValueError(f"training diverged by step {step}: lower the learning_rate")
            current = {
                key: value.to("cpu", copy=True) for key, value in network.state_dict().items()
            }
            if step in snapshot_steps:
                weights[step] = current
            state = {"network": current, "optimiser": optimiser.state_dict()}
            files.write(resume, {"done": step, "weights": weights, **state})
            last_save = time.monotonic()
    return {"shape": shape, "weights": weights}


def triangle(step: int, steps: int, warmup: float) -> float:
    """Up from 0 to 1 over the first `warmup` of the run, then down to 0, at mid-step."""
    position = (step - 0.5) / steps
    return position / warmup if position < warmup else (1 - position) / (1 - warmup)
