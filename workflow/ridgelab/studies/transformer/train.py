"""Train one transformer, in a way that can resume after the job is killed.

A snapshot is the weights at a step that will be scored. The checkpoint is the job's result, and
holds every snapshot. A save is the temporary state from which a killed job resumes.
"""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ridgelab.icl.distributions.recipe import GAUSSIAN, POOL
from ridgelab.icl.models import training
from ridgelab.icl.models.transformer import Transformer
from ridgelab.icl.sampling import Batch, Sampler, feed
from ridgelab.progress import progress
from ridgelab.streams import address_of, stream

_SECONDS_BETWEEN_SAVES = 60


class Store(Protocol):
    """Saves unfinished work, for a killed job to resume from."""

    def load(self) -> dict[str, Any] | None: ...

    def save(self, state: dict[str, object]) -> None: ...


def train(
    setting: Mapping[str, Any],
    pools: Sequence[NDArray[np.float32]],
    model: Mapping[str, Any],
    batch_size: int,
    steps: int,
    learning_rate: float,
    warmup: float,
    weight_decay: float,
    snapshots: int,
    snapshot_spacing: str,
    precision: training.Precision,
    seed: int,
    replicate: int,
    device: str,
    resume: Store,
) -> dict[str, Any]:
    """Train a model, and return its checkpoint, which `icl/models/checkpoint.py` describes.

    `pools` is [an array (1, M, D)], or is empty for Gaussian tasks. Replicates share the pool, and
    differ in their first weights and in their prompts.

    A step's prompts and rate depend on its number alone, so the weights and Adam's state are all
    that `resume` must hold for a killed run to end where an undisturbed one does.
    """
    pool = pools[0][0] if pools else None
    size = "gaussian" if pool is None else len(pool)  # M; "gaussian" is the config's word for ∞
    shape = {"dim": setting["dim"], "points": setting["points"], **model}
    initialisation = shape.pop("initialisation")
    network = Transformer(**shape)
    network.initialise(stream(seed, "model", *address_of(replicate)), initialisation)
    done, weights, moments = 0, {}, None
    if saved := resume.load():
        done, weights, moments = saved["done"], saved["weights"], saved["optimiser"]["state"]
        network.load_state_dict(saved["network"])
        print(f"M = {size}: resuming after step {done}")
    trainer = training.Trainer(network.to(device), precision, weight_decay, moments)

    remaining = range(done + 1, steps + 1)
    tasks = GAUSSIAN if pool is None else POOL
    sampler = partial(Sampler, tasks, **setting, pool=pool, seed=seed, index=replicate)
    batches = feed((Batch(sampler(training_step=n), 0, batch_size) for n in remaining), device)
    snapshot_steps = spaced(steps, snapshots, snapshot_spacing)
    last_save = time.monotonic()
    with training.settings(precision, device):
        for step, (x, y) in zip(
            progress(remaining, f"Training on M = {size}"), batches, strict=True
        ):
            loss = trainer.step(x, y, learning_rate * triangle(step, steps, warmup))
            if step in snapshot_steps or time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                if not loss.isfinite():
                    raise ValueError(f"training diverged by step {step}: lower the learning_rate")
                current = {
                    key: value.to("cpu", copy=True) for key, value in network.state_dict().items()
                }
                if step in snapshot_steps:
                    weights[step] = current
                state = {"network": current, "optimiser": {"state": trainer.moments()}}
                resume.save({"done": step, "weights": weights, **state})
                last_save = time.monotonic()
    record = {**setting, "M": size, "seed": seed, "batch_size": batch_size, "replicate": replicate}
    record |= {"initialisation": initialisation, "learning_rate": learning_rate}
    record |= {"warmup": warmup, "weight_decay": weight_decay}
    return {"shape": shape, "weights": weights, "trained_with": record}


def spaced(steps: int, count: int, spacing: str) -> set[int]:
    """Choose up to `count` steps, ending with the last, evenly on a linear or a log scale."""
    parts = range(1, count + 1)
    if spacing == "log":
        return {round(steps ** (part / count)) for part in parts}
    return {-(-steps * part // count) for part in parts}  # division that rounds up


def triangle(step: int, steps: int, warmup: float) -> float:
    """The share of the peak learning rate that `step` uses, taken at the middle of the step.

    It rises from 0 to 1 over the first `warmup` of the run, and then falls to 0.
    """
    position = (step - 0.5) / steps
    return position / warmup if position < warmup else (1 - position) / (1 - warmup)
