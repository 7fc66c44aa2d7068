"""What is particular to the GPU kernels. test_estimators.py holds them to the shared contract."""

import json
import os
import subprocess
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import oracles
import pytest
import torch

import ridgelab
from ridgelab import dmmse, ridge, sample_pool
from ridgelab.icl.kernels import dispatch, first_use

pytest.importorskip("triton")
from ridgelab.icl.kernels import interpreter
from ridgelab.icl.kernels.dmmse import halves
from ridgelab.icl.kernels.dmmse import in_triton as dmmse_kernel
from ridgelab.icl.kernels.ridge import in_triton as ridge_kernel

interpreted = pytest.mark.interpreter
(X, Y), POOL = oracles.prompts(0, 5, 6, 3), sample_pool(3, 9)
CALLS = {
    ridge_kernel: lambda **options: ridge(X, Y, 0.25, **options),
    dmmse_kernel: lambda **options: dmmse(X, Y, POOL, 0.25, **options),
}
kernels = pytest.mark.parametrize("module", CALLS, ids=["ridge", "dmmse"])


@pytest.fixture
def unchecked():
    first_use.fault.cache_clear()
    yield
    first_use.fault.cache_clear()


@pytest.fixture
def card_tiles(monkeypatch):
    """Give each program the prompts that it has on a card, not the interpreter's wider tile."""
    monkeypatch.setattr(interpreter, "WIDENING", 1)


@pytest.fixture
def as_on_a_card(monkeypatch, unchecked):
    """Send CPU tensors where CUDA tensors go by default."""
    library = dispatch._choose_library
    monkeypatch.setattr(
        dispatch, "_choose_library", lambda *args: library(*args).replace("numba", "triton")
    )


@pytest.fixture
def launches(monkeypatch):
    """The dtype of each call that reaches a Triton kernel, which is not run."""
    dtypes = []

    def kernel(x, y, *rest):
        dtypes.append(x.dtype)
        return y

    monkeypatch.setattr(first_use, "fault", lambda *args: None)
    for module in CALLS:
        monkeypatch.setattr(module, "predict", kernel)
    return dtypes


CAPABILITIES = ["80", "90", "120"]


def test_every_tile_compiles_and_the_papers_setting_spills_nothing():
    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    environment["PYTHONPATH"] = str(Path(ridgelab.__file__).parent.parent)
    command = [sys.executable, Path(__file__).with_name("compile_kernels.py"), *CAPABILITIES]
    lines = subprocess.check_output(command, env=environment).splitlines()
    built = [json.loads(line) for line in lines]
    # One binary serves every size, so the check at first use meets the code that runs later.
    binaries = Counter((k["capability"], k["name"], k["dim"], k["bytes"]) for k in built)
    assert set(binaries.values()) == {1}
    assert len({k["hash"] for k in built if k["dim"] == 8}) == 6 * len(CAPABILITIES)
    assert max(k["shared"] for k in built) <= 99 * 1024  # what sm_120 gives a program
    assert [k for k in built if k["rough"]] == []
    papers = [k for k in built if k["dim"] == 8]
    assert [k["spilled"] for k in papers] == [0] * 6 * len(CAPABILITIES)
    in_float32 = [k for k in papers if (k["name"], k["bytes"]) == ("_sum_over_part", 4)]
    assert [k["tensor_cores"] for k in in_float32] == [True] * len(CAPABILITIES)


@interpreted
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("dim", [1, 3, 8, 11, 20, 43, 64])
def test_ridges_tiles_on_a_card_pass_the_check_at_first_use(card_tiles, unchecked, dtype, dim):
    assert first_use.fault("ridge", dim, dtype, X.device) is None


@interpreted
@pytest.mark.parametrize(
    ("dtype", "dim"),
    # One D for each width of the operands. In float32, 20 and 64 leave out the smallest piece.
    [(torch.float32, dim) for dim in (1, 8, 20, 32, 64)]
    + [(torch.float64, dim) for dim in (3, 20, 64)],
)
def test_dmmses_tiles_on_a_card_pass_the_check_at_first_use(card_tiles, unchecked, dtype, dim):
    assert first_use.fault("dmmse", dim, dtype, X.device) is None


@interpreted
@pytest.mark.parametrize(
    ("shape", "variance", "ridge_in", "dmmse_in"),
    [
        ((16, 8), 0.25, torch.float32, torch.float32),
        ((16, 8), 1e-6, torch.float64, torch.float64),
        ((16, 8), 1e-12, None, torch.float64),
        ((16, 8), 0, None, None),
        ((4, 64), 9, torch.float32, torch.float32),
        ((4, 65), 9, None, None),
        ((512, 2), 99, torch.float32, torch.float32),
        ((513, 2), 99, torch.float32, None),
    ],
)
def test_the_rule_in_the_docs(launches, shape, variance, ridge_in, dmmse_in):
    x, y = oracles.prompts(0, 2, *shape)
    ridge(x, y, variance, backend="triton")
    assert launches == [ridge_in] * bool(ridge_in)
    launches.clear()
    dmmse(x, y, sample_pool(shape[1], 4), variance, backend="triton")
    assert launches == [dmmse_in] * bool(dmmse_in)


@interpreted
def test_gradients_go_to_torch(launches):
    x, pool = X.clone().requires_grad_(), POOL.clone().requires_grad_()
    assert ridge(x, Y, 0.5, backend="triton").requires_grad
    assert dmmse(X, Y, pool, 0.5, backend="triton").requires_grad
    torch.func.jvp(lambda y: ridge(X, y, 0.5, backend="triton"), (Y,), (Y,))
    assert launches == []


def test_backends_that_cannot_be_honoured(monkeypatch):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    for call in CALLS.values():
        with pytest.raises(ValueError, match=r"needs CUDA tensors.*TRITON_INTERPRET=1"):
            call(backend="triton")
        with pytest.raises(ValueError, match="'auto', 'torch' or 'triton', got 'cuda'"):
            call(backend="cuda")


def fails_to_compile(predict, *args):
    raise RuntimeError("Failed to find C compiler")


FAULTS = {
    "fails to compile or run.*C compiler": fails_to_compile,
    "disagrees with torch by nan": lambda predict, *args: predict(*args) * torch.nan,
    r"disagrees with torch by \d": lambda predict, x, *rest: predict(x.half().float(), *rest),
}


@interpreted
@kernels
@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_kernel_never_gives_a_number(monkeypatch, card_tiles, as_on_a_card, module, cause):
    predict, tries = module.predict, []
    monkeypatch.setattr(module, "predict", lambda *a: tries.append(1) or FAULTS[cause](predict, *a))
    with pytest.warns(RuntimeWarning, match=f"{cause}.*Using torch"):
        assert torch.equal(CALLS[module](), CALLS[module](backend="torch"))
    with pytest.raises(ValueError, match=cause):
        CALLS[module](backend="triton")
    assert len(tries) == 1


@interpreted
@kernels
def test_without_triton(monkeypatch, as_on_a_card, module):
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.delitem(sys.modules, module.__name__)
    monkeypatch.delattr(module.__name__)
    with pytest.warns(RuntimeWarning, match="Triton is missing"):
        assert torch.equal(CALLS[module](), CALLS[module](backend="torch"))
    with pytest.raises(ValueError, match="Triton is missing"):
        CALLS[module](backend="triton")


@interpreted
@kernels
def test_a_sound_kernel_is_used_in_silence_and_draws_nothing_from_torch(
    card_tiles, as_on_a_card, module
):
    state = torch.get_rng_state()
    with warnings.catch_warnings(action="error"):
        assert torch.equal(CALLS[module](), CALLS[module](backend="triton"))
    assert torch.equal(state, torch.get_rng_state())


@interpreted
def test_launches_of_bounded_size_give_the_same_bits(monkeypatch, card_tiles):
    (x, y), pool = oracles.prompts(1, 150, 3, 2), sample_pool(2, 300)
    whole = dmmse_kernel.predict(x, y, pool, 0.25, smallest_part=64)
    sizes, of_examples = [], halves.of_examples
    monkeypatch.setattr(
        halves, "of_examples", lambda x, n: sizes.append(len(x)) or of_examples(x, n)
    )
    monkeypatch.setattr(dmmse_kernel, "_LAUNCH_VALUES", 1)
    assert torch.equal(dmmse_kernel.predict(x, y, pool, 0.25, smallest_part=64), whole)
    assert sizes == [64, 64, 22]
    monkeypatch.setattr(dmmse_kernel, "_MOST_PARTS", 2)  # as in a pool of millions
    longer_parts = dmmse_kernel.predict(x, y, pool, 0.25, smallest_part=64)
    assert oracles.error(longer_parts, oracles.dmmse(x, y, pool, 0.25)) < 1e-5


@interpreted
def test_offsets_past_2_to_the_31(tmp_path, monkeypatch):
    """Only the last program runs, on sparse files, which take no room until they are written."""
    from triton.runtime.interpreter import interpreter_builder as builder

    def sparse(name, dtype, *shape):
        return torch.from_numpy(np.memmap(tmp_path / name, dtype, "w+", shape=shape))

    def run_only(*program):
        monkeypatch.setattr(
            builder, "set_grid_idx", lambda *_: setattr(builder, "grid_idx", program)
        )

    x, y = oracles.prompts(2, 3, 4, 8)
    count, tile = 2**29 + 3, ridge_kernel.tile(8, x.dtype)
    xs, ys = sparse("x", "f4", count, 4, 8), sparse("y", "f4", count, 4)
    out = sparse("out", "f4", count, 4)
    xs[-3:], ys[-3:] = x, y
    run_only(count // tile.prompts, 0, 0)
    ridge_kernel._ridge[(1,)](xs, ys, torch.tensor([0.25]), out, count, 4, *tile[:3])
    assert oracles.error(out[-3:], oracles.ridge(x, y, 0.25)) < 1e-5

    x, y, pool = x.double(), y.double(), sample_pool(8, 5).double()
    size, tile = 2**27 + 5, dmmse_kernel.tile(8, x.dtype)
    tasks, sums = sparse("pool", "f8", size, tile.width), x.new_zeros(2, 3, *y.shape)
    tasks[-5:, :8] = pool
    sharpness = x.new_tensor([np.log2(np.e) / 2 / 0.25])
    run_only(0, 1, 0)
    dmmse_kernel._sum_over_part[(1,)](
        *halves.of_examples(x, tile.width), y, tasks, sharpness, sums, 3, 4, size, 2**27, *tile, 16
    )
    assert oracles.error(sums[1, 2] / sums[1, 1], oracles.dmmse(x, y, pool, 0.25)) < 1e-12


@pytest.mark.gpu
def test_cuda_tensors_take_the_kernels_by_default(launches):
    ridge(X.cuda(), Y.cuda(), 0.25), dmmse(X.cuda(), Y.cuda(), POOL, 0.25)
    assert launches == [torch.float32] * 2


@pytest.mark.gpu
def test_a_million_tasks_take_little_memory_on_a_card():
    (x, y), pool = ridgelab.sample_prompts(8, 16, 0.25, 2**16), sample_pool(8, 2**20)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    result = dmmse(x.cuda(), y.cuda(), pool, 0.25, backend="triton")
    assert torch.cuda.max_memory_allocated() - before < 2**30
    assert (
        result[-64:].cpu() - dmmse(x[-64:], y[-64:], pool, 0.25, backend="torch")
    ).abs().max() < 1e-3 * y.std()


@pytest.mark.gpu
def test_offsets_past_2_to_the_31_on_a_card():
    if torch.cuda.mem_get_info()[0] < 20 * 2**30:
        pytest.skip("needs 20 GiB on the card")
    x, y = (part.cuda() for part in oracles.prompts(2, 1024, 16, 8))
    many, pool = (x.repeat(2**14 + 1, 1, 1), y.repeat(2**14 + 1, 1)), sample_pool(8, 5)
    assert torch.equal(ridge(*many, 0.25, backend="triton")[-1024:], ridge(x, y, 0.25))
    assert torch.equal(dmmse(*many, pool, 0.25, backend="triton")[-1024:], dmmse(x, y, pool, 0.25))
