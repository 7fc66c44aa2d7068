"""The training step, on the built-in transformer: its graph, its precisions, and resuming."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import ridgelab
from ridgelab import files
from ridgelab.icl.models import training_step
from ridgelab.icl.models.transformer import Transformer
from ridgelab.pipeline.step import Resume
from ridgelab.streams import stream
from ridgelab.studies.transformer.train import train

SETTING = {"dim": 2, "points": 4, "noise_variance": 0.25}
MODEL = {"layers": 2, "width": 16, "heads": 2}
POOL = ridgelab.sample_pool(2, 4)
STEPS, RATE = 12, 1e-2


class ImitationGraph(TorchDispatchMode):
    """As a CUDA graph does, it replays fixed operations on fixed memory, and runs no Python."""

    def __init__(self):
        super().__init__()
        self.operations, self.originals, self.replays = [], [], 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operation is torch.ops.aten._local_scalar_dense.default:
            raise RuntimeError("operation not permitted when stream is capturing")
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)]
        if operation._schema.is_mutable:
            self.originals += [(tensor, tensor.detach().clone()) for tensor in tensors]
        result = operation(*args, **kwargs)
        if not operation.is_view:
            self.operations.append((operation, args, kwargs, result))
        return result

    @contextmanager
    def recording(self):
        with self:
            yield
        for tensor, original in reversed(self.originals):  # to record is not to run
            tensor.data.copy_(original)

    def replay(self):
        self.replays += 1
        with torch.no_grad():
            for operation, args, kwargs, result in self.operations:
                new = tree_leaves(operation(*args, **kwargs))
                for old, value in zip(tree_leaves(result), new, strict=True):
                    if torch.is_tensor(old):
                        old.data.copy_(value)


@pytest.fixture(params=["cpu", "imitation graph", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    if request.param != "imitation graph":
        yield request.param
        return
    graphs = []
    monkeypatch.setattr(training_step, "_GRAPH_DEVICES", {"cpu"})
    monkeypatch.setattr(
        torch.cuda, "CUDAGraph", lambda: graphs.append(ImitationGraph()) or graphs[-1]
    )
    monkeypatch.setattr(torch.cuda, "graph", ImitationGraph.recording)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    for name in ("Stream", "current_stream", "get_sync_debug_mode", "set_sync_debug_mode"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    yield "cpu"
    assert request.node.name.startswith("test_a_module_") or graphs[0].replays == STEPS


def trained(device, path, precision="float32", pool=POOL, replicate=0, weight_decay=0):
    recipe = {"batch_size": 16, "steps": STEPS, "learning_rate": RATE, "warmup": 0.5}
    recipe |= {"weight_decay": weight_decay, "snapshots": 3, "snapshot_spacing": "even"}
    options = {"precision": precision, "seed": 0, "replicate": replicate, "device": device}
    size, model = "gaussian" if pool is None else len(pool), MODEL | {"initialisation": "fan_in"}
    return train(SETTING, size, model, **recipe, **options, resume=Resume(path))["weights"]


def predictions(weights):
    network = Transformer(2, 4, **MODEL)
    network.load_state_dict(weights)
    return network(*ridgelab.sample_prompts(**SETTING, prompts=64)).detach()


def by_hand(pool=POOL, replicate=0, weight_decay=0):
    network = Transformer(2, 4, **MODEL)
    network.initialise(stream(0, "model", replicate) if replicate else stream(0, "model"))
    layers = [each for each in network.blocks.modules() if isinstance(each, torch.nn.Linear)]
    optimiser = torch.optim.Adam(network.parameters())
    for step in range(1, STEPS + 1):
        x, y = ridgelab.sample_prompts(
            **SETTING, prompts=16, pool=pool, index=replicate, training_step=step
        )
        optimiser.param_groups[0]["lr"] = rate = RATE * (1 - abs(2 * (step - 0.5) / STEPS - 1))
        optimiser.zero_grad()
        (network(x, y) - y).square().mean().backward()
        for layer in layers:
            layer.weight.data *= 1 - rate * weight_decay
        optimiser.step()
    return predictions(network.state_dict())


@pytest.fixture(scope="module")
def plain_adam():
    return by_hand()


@pytest.mark.parametrize("option", [{"weight_decay": 3}, {"pool": None}, {"replicate": 2}])
def test_each_option_trains_as_it_says(device, plain_adam, tmp_path, option):
    ours = predictions(trained(device, tmp_path / "a.pt", **option)[STEPS])
    torch.testing.assert_close(ours, by_hand(**option), atol=1e-3, rtol=0)
    assert (ours - plain_adam).abs().max() > 0.01


def test_training_is_plain_adam(device, plain_adam, tmp_path):
    ours = predictions(trained(device, tmp_path / "a.pt")[STEPS])
    torch.testing.assert_close(ours, plain_adam, atol=1e-3, rtol=0)
    assert not torch.are_deterministic_algorithms_enabled()


def test_bfloat16_is_rougher_and_keeps_float32_weights(device, plain_adam, tmp_path):
    weights = trained(device, tmp_path / "a.pt", "bfloat16")[STEPS]
    assert {weight.dtype for weight in weights.values()} == {torch.float32}
    assert 1e-3 < (predictions(weights) - plain_adam).abs().max() < 0.1


@pytest.mark.parametrize("precision", ["float32", "tf32", "bfloat16"])
def test_resuming_ends_at_the_same_weights(device, precision, tmp_path, monkeypatch, capsys):
    undisturbed, write = trained(device, tmp_path / "a.pt", precision), files.write

    def write_and_die(*args):
        write(*args)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(files, "write", write_and_die)
        trained(device, tmp_path / "b.pt", precision)
    resumed = trained(device, tmp_path / "b.pt", precision)
    assert "resuming after step 4" in capsys.readouterr().out
    torch.testing.assert_close(resumed, undisturbed, rtol=0, atol=0)


class Averaging(torch.nn.Linear):
    """Replaces a buffer and a number in every step, which a graph would not."""

    def __init__(self):
        super().__init__(2, 1)
        self.steps = 0
        self.register_buffer("mean", torch.ones(()))

    def forward(self, x, y):
        if self.training:
            self.steps, self.mean = self.steps + 1, self.mean / 2
        return super().forward(x)[..., 0]


def test_a_module_that_assigns_to_itself_takes_each_step_once(device):
    model = Averaging()
    ridgelab.train(model, **SETTING, steps=5, device=device)
    assert (model.steps, model.mean) == (5, 2**-5)


@pytest.mark.parametrize("factor", [lambda x: 1 + x.mean().item(), lambda x: torch.rand(())])
def test_a_module_that_a_graph_would_freeze_trains_as_on_the_cpu(device, factor, monkeypatch):
    class Net(torch.nn.Linear):
        def forward(self, x, y):
            return factor(x) ** self.training * super().forward(x)[..., 0]

    def losses(device):
        torch.manual_seed(0)
        return ridgelab.train(Net(2, 1), **SETTING, steps=5, device=device).loss.tolist()

    found = losses(device)
    monkeypatch.setattr(training_step, "_GRAPH_DEVICES", set())
    assert found == pytest.approx(losses("cpu"), rel=1e-5)


def test_tf32_is_on_for_the_length_of_training_alone():
    matmul = torch.backends.cuda.matmul
    before = matmul.fp32_precision
    for precision, expected in {"float32": "ieee", "tf32": "tf32", "bfloat16": "ieee"}.items():
        with training_step.settings(precision, "cuda"):
            assert matmul.fp32_precision == expected
            assert torch.are_deterministic_algorithms_enabled()
        assert matmul.fp32_precision == before
