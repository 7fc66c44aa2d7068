"""The jobs of the transformer study."""

import math
from typing import Any

from ridgelab.config.transformer import Transformer
from ridgelab.jobs import Figure, Job, Study, condition
from ridgelab.studies.icl.cost import DMMSE_RATE
from ridgelab.studies.icl.plan import pools_job

_FLOPS = {"cpu": 1e10, "cuda": 1e12}  # cautious rates, for the time that a cluster is asked for


def plan(config: Transformer, seed: int, device: str, backend: str) -> Study:
    setting, model, training = config.setting, config.model, config.training
    weights, tokens = 12 * model.layers * model.width**2, 2 * setting.points
    forward = 2 * weights * tokens / _FLOPS[device]  # seconds for one prompt
    activations = 20 * model.layers * model.width * tokens  # numbers for one prompt

    def needs(seconds: float, pools: Job) -> dict[str, Any]:
        numbers = (training.snapshots + 8) * 2 * weights + max(
            training.batch_size, 256
        ) * activations
        return {
            "minutes": 10 + math.ceil(2 * seconds / 60),
            "mem_mb": 2000 + pools.mem_mb + 4 * numbers // 10**6,
        }

    scores, paths = [], []
    for size in sorted(config.pool_sizes):
        name, pools = f"{setting.label}_M{size}", pools_job(setting.dim, size, 1, seed)
        shared = {"setting": dict(setting), "pools": pools, "seed": seed}
        checkpoint = Job(
            "train_transformer",
            f"results/transformer/checkpoints/{{key}}/{name}.pt",
            "studies.transformer.train:train",
            {**shared, "model": dict(model), **dict(training)},
            device=device,
            resumable=True,
            **needs(training.steps * (0.01 + 3 * training.batch_size * forward), pools),
        )
        shared |= {"checkpoint": checkpoint, "backend": backend}
        each = forward + setting.points * setting.dim * size / DMMSE_RATE
        prompts = config.prompts + training.snapshots * config.snapshot_prompts
        scores.append(
            condition(
                "transformer",
                "score_transformer",
                name,
                "studies.transformer.score:over_training",
                {**shared, "prompts": config.prompts, "snapshot_prompts": config.snapshot_prompts},
                device=device,
                **needs(2 * prompts * each, pools),
            )
        )
        if size > 1:
            paths.append(
                condition(
                    "transformer",
                    "score_paths",
                    f"{name}_paths",
                    "studies.transformer.score:along_paths",
                    {**shared, "prompts": config.path_prompts, "positions": config.path_positions},
                    device=device,
                    **needs(config.path_prompts * config.path_positions * each, pools),
                )
            )
    figures = [
        Figure("transformer_mse_vs_m", "plots.transformer:mse_vs_m", ["mse_vs_m", "threshold"]),
        Figure("transformer_training", "plots.transformer:training", ["training"]),
        Figure("transformer_paths", "plots.transformer:paths", ["paths"]),
    ]
    return Study(
        "transformer",
        "studies.transformer.summary:summarise",
        {"scores": scores, "paths": paths},
        tables=["mse_vs_k", "mse_vs_m", "training", "paths", "threshold", "claims"],
        figures=figures if paths else figures[:2],
    )
