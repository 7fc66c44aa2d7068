from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import oracles
import pytest
import torch

from ridgelab import dmmse, ridge, sample_pool
from ridgelab.icl import threads
from ridgelab.icl.kernels import first_use
from ridgelab.icl.kernels.dmmse import in_torch as dmmse_in_torch
from ridgelab.icl.kernels.dmmse.order import neighbours_together

BOUND = {torch.float32: 1e-3, torch.float64: 1e-7}
TRITON = [
    pytest.param("triton", marks=pytest.mark.interpreter),
    pytest.param("triton on cuda", marks=pytest.mark.gpu),
]
backends = pytest.mark.parametrize("backend", ["auto", "torch", *TRITON])
fused_backends = pytest.mark.parametrize("backend", ["auto", *TRITON])
dtypes = pytest.mark.parametrize("dtype", list(BOUND))


@pytest.fixture(autouse=True)
def quick_interpreter(request, monkeypatch):
    """Interpret the Triton kernels with a card's own tiles, and without the check at first use.

    Wider tiles would be mostly padding for these few prompts, and the check would run again for
    each D. test_triton.py tests both.
    """
    if request.node.get_closest_marker("interpreter"):
        monkeypatch.setattr("ridgelab.icl.kernels.interpreter.WIDENING", 1)
        monkeypatch.setattr(first_use, "fault", lambda *args: None)


def pool_size(backend):
    """The interpreter's time goes by tiles of tasks, so its pool is just over one of 64."""
    return 70 if backend == "triton" else 300


def batch_size(backend, dim, wanted):
    """From D = 17 on, ridge's programs take a prompt or two each, and are interpreted in turn."""
    return 3 if backend == "triton" and dim > 16 else wanted


def both(x, y, pool, variance, backend="auto"):
    if backend == "triton on cuda":
        return both(x.cuda(), y.cuda(), pool.cuda(), variance, "triton").cpu()
    return torch.stack(
        [ridge(x, y, variance, backend=backend), dmmse(x, y, pool, variance, backend=backend)]
    )


def assert_accurate(x, y, pool, variance, backend):
    result = both(x, y, pool, variance, backend=backend)
    assert result.dtype == x.dtype
    assert result.shape == (2, *y.shape)
    spread = float(y.std()) if y.numel() > 1 else 1
    assert oracles.error(result[0], oracles.ridge(x, y, variance)) <= BOUND[x.dtype] * spread
    assert oracles.error(result[1], oracles.dmmse(x, y, pool, variance)) <= BOUND[x.dtype] * spread


def accuracy_cases():
    """Every combination, but the slow interpreter takes the long prompts only in each arithmetic.

    Their length adds windows of K, which work alike at every variance.
    """
    grid = product(BOUND, [0, 1e-6, 1e-4, 6e-3, 0.25, 100], [(16, 8), (41, 20)], [0, 4])
    interpreted_if_long = [(torch.float32, 0.25), (torch.float64, 1e-6)]
    for dtype, variance, (points, dim), misfit in grid:
        case = (dtype, variance, points, dim, misfit)
        yield from [("auto", *case), ("torch", *case)]
        yield pytest.param("triton on cuda", *case, marks=pytest.mark.gpu)
        if points == 16 or (dtype, variance) in interpreted_if_long:
            yield pytest.param("triton", *case, marks=pytest.mark.interpreter)


@pytest.mark.parametrize(
    ("backend", "dtype", "variance", "points", "dim", "misfit"), list(accuracy_cases())
)
def test_accuracy_at_every_variance(backend, dtype, variance, points, dim, misfit):
    x, y = oracles.prompts(1, batch_size(backend, dim, 19), points, dim, variance + misfit, dtype)
    assert_accurate(x, y, sample_pool(dim, pool_size(backend)).to(dtype), variance, backend)


@pytest.mark.parametrize(
    ("backend", "seed"),
    [
        *product(["auto", "torch"], range(40)),
        *(pytest.param("triton on cuda", seed, marks=pytest.mark.gpu) for seed in range(40)),
        *(pytest.param("triton", seed, marks=pytest.mark.interpreter) for seed in range(16)),
    ],
)
def test_any_shape_stride_and_scale(backend, seed):
    rng = np.random.default_rng(seed)
    batch, points, dim, size = (int(2 ** rng.uniform(0, top)) for top in (6.5, 5, 4.5, 9))
    dtype, scale = list(BOUND)[seed % 2], 10 ** rng.uniform(-2, 2)
    x, y = oracles.prompts(seed, batch, points, 2 * dim, dtype=dtype)
    pool = sample_pool(dim, size).to(dtype).T.contiguous().T
    y = (scale * y).T.contiguous().T
    assert_accurate((scale * x)[..., ::2], y, pool, 10 ** rng.uniform(-3, 2), backend)


@backends
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 300), (2, 300, 2)])
@pytest.mark.parametrize("variance", [0, 0.25])
def test_extreme_shapes(backend, shape, variance):
    x, y = oracles.prompts(0, *shape)
    if backend == "triton":  # its work grows as K², and 70 points already fill five windows
        x, y = x[:, :70], y[:, :70]
    assert_accurate(x, y, sample_pool(shape[2], 1), variance, backend)


@backends
@pytest.mark.parametrize("variance", [0, 1e-6, 0.25])
def test_repeated_examples_features_and_tasks(backend, variance):
    x, y = oracles.prompts(2, 12, 10, 4, dtype=torch.float64)
    x[:4, 1], x[4:8, :, 2], x[8, 0] = x[:4, 0], x[4:8, :, 0], 0
    assert_accurate(x, y, sample_pool(4, 50).repeat(3, 1), variance, backend)


@backends
def test_tasks_that_fit_equally_share_the_weight(backend):
    x, y = torch.tensor([[[1.0, 0], [0, 1]]]), torch.tensor([[1.0, 0]])
    pool = torch.tensor([[1.0, 2], [5, 30], [1, 4]])
    assert both(x, y, pool, 0, backend)[1, 0].tolist() == pytest.approx([7 / 3, 3])
    assert both(x, y, pool, 1e-310, backend)[1, 0].tolist() == pytest.approx([7 / 3, 3])


@backends
@pytest.mark.parametrize("far", [1e4, 1e30, 1e300])
def test_labels_far_from_every_task(backend, far):
    x, y = oracles.prompts(3, 8, 6, 3, dtype=torch.float32 if far < 1e38 else torch.float64)
    pool = sample_pool(3, 100)
    if backend == "triton on cuda":
        result = dmmse(x.cuda(), y.cuda() + far, pool, 1e-6, backend="triton").cpu()
    else:
        result = dmmse(x, y + far, pool, 1e-6, backend=backend)
    assert result.isfinite().all()
    if far == 1e4:
        assert oracles.error(result, oracles.dmmse(x, y + far, pool, 1e-6)) < 1e-5


@fused_backends
@pytest.mark.parametrize(
    ("x_scale", "w_scale"), [(1e-30, 1e30), (1e30, 1e-30), (1e-5, 1), (1e5, 1), (1e-18, 1e-18)]
)
def test_scales_far_outside_float16(backend, x_scale, w_scale):
    (x, y), pool = oracles.prompts(10, 9, 6, 4), sample_pool(4, 70) * w_scale
    x[0], x[1, 2], x[2, :, 1] = 0, 1e-9 * x[1, 2], 1e-6 * x[2, :, 1]
    size = x_scale * w_scale
    x, y, variance = x * x_scale, y * size, max(0.25 * size**2, 1e-11)
    error = oracles.error(
        both(x, y, pool, variance, backend)[1], oracles.dmmse(x, y, pool, variance)
    )
    assert error < 1e-4 * size


@fused_backends
@dtypes
@pytest.mark.parametrize("size", [1023, 1024, 1025, 2100])
def test_the_best_task_may_lie_anywhere_in_a_large_pool(backend, dtype, size):
    pool, (x, _) = (
        sample_pool(3, size).to(dtype),
        oracles.prompts(11, 4, 2 if backend == "triton" else 4, 3, dtype=dtype),
    )
    y = (x * pool[[0, size // 2, size - 2, size - 1], None]).sum(2)
    assert_accurate(x, y, pool, 0.01, backend)


@dtypes
@pytest.mark.parametrize("variance", [0, 0.01, 0.25, 100])
@pytest.mark.parametrize("size", [2**14, 2**15 + 77])
def test_a_pool_of_several_running_sums_in_either_order(dtype, variance, size):
    (x, y), pool = oracles.prompts(14, 35, 7, 3, dtype=dtype), sample_pool(3, size).to(dtype) + 1
    expected = oracles.dmmse(x, y, pool, variance)
    for tasks in (pool, neighbours_together(pool)):
        assert oracles.error(dmmse(x, y, tasks, variance), expected) < BOUND[dtype] / 30


@pytest.mark.parametrize("seed", range(20))
def test_reordering_keeps_every_task_and_leaves_the_pool_alone(seed):
    rng = np.random.default_rng(seed)
    dim, size = int(2 ** rng.uniform(0, 5)), int(2 ** rng.uniform(0, 15))
    pool = sample_pool(dim, size).to([torch.float32, torch.float64, torch.bfloat16][seed % 3])
    pool = pool.round() if seed % 4 == 0 else pool.T.contiguous().T  # with ties, or strided
    before = pool.clone()
    assert sorted(neighbours_together(pool).tolist()) == sorted(before.tolist())
    assert torch.equal(pool, before)


@pytest.mark.parametrize("dim", [1, 3, 8])
def test_reordering_makes_tiles_of_neighbours(dim):
    pool = 5 + 3 * sample_pool(dim, 2**17)
    within_tiles = neighbours_together(pool).view(-1, 64, dim).var(1).mean()
    # Halving each coordinate once would leave 1 − 2/π of a normal's variance.
    assert within_tiles / pool.var() < 1 - 2 / np.pi


@backends
@pytest.mark.parametrize(("points", "dim"), [(8, 3), (16, 8), (41, 20), (6, 64)])
def test_float32_at_the_stiffness_where_it_ends(backend, points, dim):
    x, y = oracles.prompts(12, batch_size(backend, dim, 48), points, dim)
    pool = sample_pool(dim, min(200, pool_size(backend)))
    size = float(max(y.abs().max(), x.abs().max() * pool.abs().max()))
    for variance in (dim * float(x.abs().max()) ** 2 / 5e4, points**1.5 * size**2 / 3e5):
        assert_accurate(x, y, pool, 1.01 * variance, backend)


@fused_backends
def test_labels_may_have_a_last_axis_and_half_precision_is_kept(backend):
    (x, y), rest = oracles.prompts(4, 5, 6, 3), (sample_pool(3, 9), 0.25, backend)
    assert torch.equal(both(x, y[..., None], *rest), both(x, y, *rest))
    x, y = x.bfloat16(), y.bfloat16()
    assert torch.equal(both(x, y, *rest), both(x.float(), y.float(), *rest).bfloat16())


@backends
def test_autocast_and_fast_matmul_do_not_cost_accuracy(backend):
    x, y = oracles.prompts(5, 16, 16, 8)
    with torch.autocast("cuda" if "cuda" in backend else "cpu"):
        assert_accurate(x, y, sample_pool(8, pool_size(backend)), 0.25, backend)
    torch.set_float32_matmul_precision("medium")
    try:
        assert_accurate(x, y, sample_pool(8, pool_size(backend)), 0.25, backend)
    finally:
        torch.set_float32_matmul_precision("highest")


@fused_backends
def test_fast_matmul_changes_no_bit_of_a_fused_kernel(backend):
    inputs = (*oracles.prompts(5, 16, 16, 8), sample_pool(8, pool_size(backend)), 0.25, backend)
    usual = both(*inputs)
    torch.set_float32_matmul_precision("high")
    try:
        assert torch.equal(both(*inputs), usual)
    finally:
        torch.set_float32_matmul_precision("highest")


@fused_backends
@dtypes
def test_a_prompts_bits_do_not_depend_on_its_batch(backend, dtype):
    # Either batch spans several of its kernel's tiles of prompts, and the pool has two parts.
    batch, points = (70, 2) if backend == "triton" else (1100, 5)
    (x, y), pool = oracles.prompts(6, batch, points, 3, dtype=dtype), sample_pool(3, 1030)
    x[batch // 10 :] *= 0.01
    whole = both(x, y, pool, 0.25, backend)
    parts = [slice(None), slice(0, 1), slice(5, 30), slice(batch - batch // 7, batch)]
    with ThreadPoolExecutor(2) as callers:
        results = callers.map(lambda part: both(x[part], y[part], pool, 0.25, backend), parts)
        for part, result in zip(parts, results, strict=True):
            assert torch.equal(result, whole[:, part])


def test_threads_change_nothing(monkeypatch):
    (x, y), pool = oracles.prompts(6, 4099, 16, 8), sample_pool(8, 200)
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        alone = both(x, y, pool, 0.25)
        torch.set_num_threads(3)
        assert torch.equal(both(x, y, pool, 0.25), alone)
        with ThreadPoolExecutor(2) as callers:
            for result in callers.map(lambda _: both(x, y, pool, 0.25), range(4)):
                assert torch.equal(result, alone)
        monkeypatch.setattr(threads, "_openmp", None)
        assert torch.equal(both(x, y, pool, 0.25), alone)
    finally:
        torch.set_num_threads(before)


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.in_slices(lambda start, stop: 1 / start, 1000, 1, work=10**9)


@pytest.mark.parametrize("variance", [0, 0.25])
def test_ridge_gradient(variance):
    inputs = [part.requires_grad_() for part in oracles.prompts(7, 2, 5, 2, dtype=torch.float64)]
    assert torch.autograd.gradcheck(
        lambda x, y: ridge(x, y, variance), inputs, check_forward_ad=True
    )


@pytest.mark.parametrize(
    "estimator", [lambda x, y: ridge(x, y, 0.5), lambda x, y: dmmse(x, y, sample_pool(2, 5), 0.5)]
)
def test_forward_mode_against_a_difference(estimator):
    x, y = oracles.prompts(7, 2, 5, 2, dtype=torch.float64)
    _, tangent = torch.func.jvp(lambda y: estimator(x, y), (y,), (torch.ones_like(y),))
    difference = (estimator(x, y + 1e-6) - estimator(x, y - 1e-6)) / 2e-6
    torch.testing.assert_close(tangent, difference, atol=1e-6, rtol=0)


@pytest.mark.parametrize("size", [5, 70])
def test_dmmse_gradient_within_one_tile_and_across_several(size, monkeypatch):
    monkeypatch.setitem(dmmse_in_torch._TILE, "cpu", 1)
    inputs = [*oracles.prompts(8, 2, 3, 2, dtype=torch.float64), sample_pool(2, size).double()]
    assert oracles.error(dmmse(*inputs, 0.5, backend="torch"), oracles.dmmse(*inputs, 0.5)) < 1e-12
    inputs = [part.requires_grad_() for part in inputs]
    assert torch.autograd.gradcheck(lambda *args: dmmse(*args, 0.5), inputs, fast_mode=True)


@pytest.mark.parametrize("variance", [0, 1e-12, 0.25])
def test_the_torch_path_stays_on_its_device(variance):
    x, y = torch.empty(1000, 5, 3, device="meta"), torch.empty(1000, 5, device="meta")
    result = both(x, y, torch.empty(40_000, 3, device="meta"), variance)
    assert (result.device.type, result.shape, result.dtype) == ("meta", (2, 1000, 5), x.dtype)


@pytest.mark.gpu
@dtypes
@pytest.mark.parametrize("variance", [0, 1e-6, 0.25])
def test_cuda_agrees_with_the_cpu(dtype, variance):
    (x, y), pool = oracles.prompts(9, 20_000, 16, 8, variance, dtype), sample_pool(8, 3000)
    result = both(x.cuda(), y.cuda(), pool.cuda(), variance)
    assert result.is_cuda
    assert (result.cpu() - both(x, y, pool, variance, "torch")).abs().max() < 2 * BOUND[
        dtype
    ] * y.std()


@pytest.mark.gpu
@pytest.mark.parametrize("variance", [0, 1e-14])
def test_qr_and_svd_are_left_to_the_cpu(monkeypatch, variance):
    x, y = oracles.prompts(9, 8, 6, 3)
    x[:4, :, 2], on_card = x[:4, :, 0], []
    for name in ("qr", "svd"):
        real = getattr(torch.linalg, name)
        monkeypatch.setattr(
            torch.linalg, name, lambda a, real=real, **k: on_card.append(a.is_cuda) or real(a, **k)
        )
    labels = y.cuda().requires_grad_()
    result = ridge(x.cuda(), labels, variance)
    result.sum().backward()
    assert set(on_card) == {False}
    assert (result.is_cuda, labels.grad.is_cuda) == (True, True)
    assert oracles.error(result.cpu(), oracles.ridge(x, y, 0)) < 1e-3


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8", "i8"])
def test_arrays_of_any_layout_give_arrays(dtype):
    x, y = ((3 * part.numpy()).astype(dtype)[::-1] for part in oracles.prompts(13, 5, 6, 3))
    x.flags.writeable, pool = False, sample_pool(3, 9)
    wanted = np.dtype(dtype if dtype[0] == "f" else "f8")
    expected = both(*(torch.tensor(part.astype(wanted)) for part in (x, y)), pool, 0.25)
    for found, same in zip(
        [ridge(x, y, 0.25), dmmse(x, y, pool.numpy(), 0.25)], expected, strict=True
    ):
        assert (type(found), found.dtype) == (np.ndarray, wanted)
        assert np.array_equal(found, same.numpy())


X, Y, POOL = torch.ones(2, 3, 4), torch.ones(2, 3), torch.ones(5, 4)


@pytest.mark.parametrize("backend", ["auto", "torch", "triton"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X * np.nan, Y, 1), "x holds NaN"),
        ((X, Y.index_fill(1, torch.tensor([2]), np.nan), 1), "y holds NaN"),
        ((X, Y * np.inf, 1), "y holds NaN or infinite"),
        ((X.double() * 1e200, Y, 1), "too large"),
        ((X[0], Y, 1), r"\(B, K, D\)"),
        ((X[:0], Y[:0], 1), "at least 1"),
        ((X, Y.T, 1), r"y must have shape \(2, 3\)"),
        ((X.long(), Y, 1), "floating-point"),
        ((X.tolist(), Y, 1), "torch tensor"),
        ((X.numpy() * 1j, Y, 1), "real array"),
        ((X, Y.to("meta"), 1), "share a device"),
        ((X, Y, -1), "noise_variance"),
        ((X, Y, np.nan), "noise_variance"),
        ((X, Y, torch.ones((), requires_grad=True)), "no gradient"),
        ((X, Y, None), "noise_variance"),
    ],
)
def test_bad_arguments(backend, arguments, message):
    x, y, variance = arguments
    with pytest.raises(ValueError, match=message):
        ridge(x, y, variance, backend=backend)
    with pytest.raises(ValueError, match=message):
        dmmse(x, y, POOL, variance, backend=backend)


@pytest.mark.parametrize("pool", [POOL[:0], POOL.T, POOL[0], POOL * np.nan, None])
def test_bad_pools(pool):
    with pytest.raises(ValueError, match="pool"):
        dmmse(X, Y, pool, 1)
