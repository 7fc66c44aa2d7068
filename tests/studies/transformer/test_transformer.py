import os
import re
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml

import ridgelab
from ridgelab.config import load
from ridgelab.icl.models.training_loop import TrainingPlan
from ridgelab.icl.models.transformer import Transformer
from ridgelab.icl.sampling import BLOCK, Sampler
from ridgelab.pipeline.step import Resume
from ridgelab.studies.transformer.score import along_paths, between, on_paths
from ridgelab.studies.transformer.train import spaced, train

TINY = {
    "setting": {"dim": 2, "points": 4},
    "pool_sizes": [2],
    "model": {"layers": 1, "width": 16},
    "training": {"steps": 600, "batch_size": 32, "snapshots": 3},
    "prompts": 512,
    "snapshot_prompts": 64,
    "path_prompts": 64,
    "path_positions": 3,
}


def test_a_prediction_sees_its_query_and_earlier_pairs_and_nothing_else():
    torch.manual_seed(0)
    inputs = (torch.randn(1, 5, 3), torch.randn(1, 5))
    by_x, by_y = torch.autograd.functional.jacobian(Transformer(3, 5, 2, 8, 2), inputs)
    assert torch.equal(by_x.abs().sum(-1).squeeze() > 0, torch.ones(5, 5).tril().bool())
    assert torch.equal(by_y.squeeze() != 0, torch.ones(5, 5).tril(-1).bool())


def test_the_schedule_is_a_triangle():
    assert list(map(TrainingPlan(4, 1, 1, 0.5, 0).rate_at, (1, 2, 3, 4))) == [
        0.25,
        0.75,
        0.75,
        0.25,
    ]
    assert [TrainingPlan(2, 1, 1, warmup, 0).rate_at(1) for warmup in (0, 1)] == [0.75, 0.25]


def test_paths_hold_the_mean_norm():
    start, end = np.array([[2.0, 0]]), np.array([[0, 4.0]])
    np.testing.assert_allclose(between(start, end, 0), [[3, 0]])
    np.testing.assert_allclose(between(start, end, 1 / 3), [[4.5**0.5, 4.5**0.5]])


def test_paths_are_scored_on_their_own_prompts():
    setting, prompts = {"dim": 2, "points": 4, "noise_variance": 0.25}, BLOCK + 5
    shape = {"dim": 2, "points": 4, "layers": 1, "width": 8, "heads": 2}
    checkpoint = {"shape": shape, "weights": {1: Transformer(**shape).state_dict()}}
    pool = ridgelab.sample_pool(2, 3).numpy()
    models = {"pools": [pool[None]], "checkpoints": [checkpoint], "stored": [], "batch_size": 1}
    rows = along_paths(prompts, 3, setting=setting, **models, seed=0, backend="torch", device="cpu")
    assert rows.estimator.tolist() == ["transformer", "ridge", "dmmse"] * 3

    sampler = Sampler(on_paths(0.5, (prompts, 4, 2)), **setting, pool=pool, seed=0, index=0)
    x, y = sampler.draw(prompts)
    assert torch.equal(sampler.draw(7)[1], y[:7])
    losses = (ridgelab.ridge(x, y, 0.25, backend="torch") - y).double().square().mean(1) / 2
    row = rows.query("estimator == 'ridge' and alpha == 0.5").iloc[0]
    assert row.mse_per_dim == pytest.approx(losses.mean().item())
    assert row.se == pytest.approx(losses.std().item() / prompts**0.5)


def test_snapshots_end_with_the_last_step():
    assert spaced(10_000, 4, "log") == {10, 100, 1000, 10_000}
    assert spaced(10, 4, "even") == {3, 5, 8, 10}
    assert spaced(2, 100, "log") == spaced(2, 100, "even") == {1, 2}


def preset(name):
    path = Path(__file__).parents[3] / f"presets/{name}-transformer.yaml"
    return load(yaml.safe_load(path.read_text()), []).transformer


def test_the_papers_model_is_gpt2():
    """Against torch's own layers, and the deviations of GPT-2."""
    config = dict(preset("small").model)
    scheme, network = config.pop("initialisation"), Transformer(8, 16, **config)
    network.initialise(np.random.default_rng(0), scheme)
    assert network.read_in.bias is network.read_out.bias is None
    for name, weight in network.named_parameters():
        if weight.ndim == 2:
            deviation = 0.02 / 8**0.5 if re.search(r"\d\.\w+_out", name) else 0.02
            assert weight.std().item() == pytest.approx(deviation, rel=4 / weight.numel() ** 0.5)

    network.initialise(np.random.default_rng(0))  # large enough to tell the two GELUs apart
    network.double()
    x, y = (part.double() for part in ridgelab.sample_prompts(8, 16, 0.25, 4))
    tokens = torch.zeros(4, 31, 9, dtype=torch.float64)
    tokens[:, ::2, :8], tokens[:, 1::2, 8] = x, y[:, :-1]
    h = network.read_in(tokens) + network.positions
    mask = torch.ones(31, 31).triu(1).bool()
    for block in network.blocks:
        layer = torch.nn.TransformerEncoderLayer(
            64, 2, 256, 0, torch.nn.GELU("tanh"), batch_first=True, norm_first=True
        ).double()
        layer.self_attn.in_proj_weight = block.attention_in.weight
        layer.self_attn.in_proj_bias = block.attention_in.bias
        layer.self_attn.out_proj = block.attention_out
        layer.linear1, layer.linear2 = block.mlp_in, block.mlp_out
        h = layer(h, mask)
    expected = network.read_out(network.norm(h))[:, ::2, 0]
    torch.testing.assert_close(network(x, y), expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_few_steps_of_the_papers_recipe(tmp_path, device):
    config = preset("full")
    assert (config.training.steps, config.training.batch_size) == (500_000, [256, 512])
    recipe = dict(config.training) | {"steps": 2, "batch_size": 256, "seed": 0, "replicate": 0}
    recipe |= {"device": device, "resume": Resume(tmp_path / "a.pt")}
    result = train(dict(config.setting), 4, dict(config.model), **recipe)
    first, second = (weights["blocks.7.mlp_in.weight"] for weights in result["weights"].values())
    assert first.shape == (512, 128)
    assert 0 < (second - first).abs().max() < 1e-3  # Adam moves no weight by more than the rate


def test_the_study_resumes_after_a_kill_to_the_same_model(new_project):
    project = new_project({"studies": ["transformer"], "transformer": TINY})
    project.run("summarise_transformer")
    [path] = project.folder.glob("results/transformer/checkpoints/*/*.pt")
    undisturbed = torch.load(path, weights_only=True)
    assert list(undisturbed["weights"]) == [200, 400, 600]

    model = ridgelab.load_transformer(path)
    pool = ridgelab.sample_pool(2, 2)
    setting = {"dim": 2, "points": 4, "noise_variance": 0.25}
    direct = ridgelab.evaluate(model, **setting, pool=pool, prompts=512, name="transformer")
    table = project.table("transformer/mse_vs_m").drop(columns="batch_size")
    pd.testing.assert_frame_equal(table, direct.summary, check_dtype=False, rtol=1e-4)
    on_pool = table[table.distribution == "pool"].set_index("estimator").mse_per_dim
    assert on_pool.transformer < on_pool.ridge
    assert set(project.table("transformer/paths").alpha) == {0, 0.5, 1}

    path.unlink()
    target = path.relative_to(project.folder)
    run = project.start(target, start_new_session=True)
    while not path.with_stem("unfinished").exists():
        assert run.poll() is None
        time.sleep(0.01)
    os.killpg(run.pid, signal.SIGKILL)
    run.communicate()
    project.run("--unlock")
    assert "resuming after step" in project.run(target)
    resumed = torch.load(path, weights_only=True)
    torch.testing.assert_close(resumed["weights"], undisturbed["weights"], rtol=0, atol=0)
    assert list(path.parent.glob("*.pt")) == [path]
