"""The time of a training step on one core, and whether batching several models shortens it.

python benchmarks/training.py
"""

import sys
from collections.abc import Callable
from pathlib import Path

import torch
import yaml
from timing import medians
from torch.func import functional_call, stack_module_state

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "workflow"))  # runs with nothing installed

import ridgelab  # noqa: E402
from ridgelab.config import load  # noqa: E402
from ridgelab.icl.models.training_step import Trainer  # noqa: E402
from ridgelab.icl.models.transformer import Transformer  # noqa: E402
from ridgelab.studies.transformer.config import Transformer as Study  # noqa: E402

BATCHED = 4


class Stacked(torch.nn.Module):
    """Several models as one, through `vmap`. Each takes its share of the prompts."""

    def __init__(self, networks: list[Transformer]) -> None:
        super().__init__()
        stacked, _ = stack_module_state(list(networks))
        self.networks, self.names = networks, list(stacked)
        self.weights = torch.nn.ParameterList(stacked.values())

    def forward(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        weights = dict(zip(self.names, self.weights, strict=True))
        shares = tuple(part.unflatten(0, (len(self.networks), -1)) for part in (x, y))
        call = torch.vmap(lambda each, prompts: functional_call(self.networks[0], each, prompts))
        return call(weights, shares).flatten(0, 1)


def study_in(name: str) -> Study:
    section = yaml.safe_load((ROOT / name).read_text(encoding="utf-8"))["transformer"]
    return load({"transformer": section}, []).section(Study)


def step(study: Study, batch_size: int, models: int = 1) -> Callable[[], object]:
    """Return a call that takes one training step, already warmed up."""
    shape = {key: value for key, value in study.model if key != "initialisation"}
    networks = [
        Transformer(study.setting.dim, study.setting.points, **shape) for _ in range(models)
    ]
    trainer = Trainer(Stacked(networks) if models > 1 else networks[0], "float32")
    x, y = ridgelab.sample_prompts(**dict(study.setting), prompts=models * batch_size)
    trainer.step(x, y, 1e-4)
    return lambda: trainer.step(x, y, 1e-4)


def main() -> None:
    torch.set_num_threads(1)
    study = study_in("config.yaml")
    [size] = study.training.batch_sizes
    calls = {"one prompt": step(study, 1), "one model": step(study, size)}
    calls[f"{BATCHED} models in one call"] = step(study, size, BATCHED)
    for name, seconds in medians(calls, 51).items():
        print(f"config.yaml, {name}: {1e3 * seconds:.1f} ms")

    for name in ("presets/small-transformer.yaml", "presets/full-transformer.yaml"):
        study = study_in(name)
        by_size = medians({str(size): step(study, size) for size in study.training.batch_sizes}, 7)
        steps = study.training.steps * study.replicates * len(study.pool_sizes)
        times = ", ".join(f"{1e3 * each:.0f} ms at batch {size}" for size, each in by_size.items())
        print(f"{name}: {times}; {steps * sum(by_size.values()) / 86_400:.0f} core-days in all")


if __name__ == "__main__":
    main()
