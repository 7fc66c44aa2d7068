"""Which predictors `evaluate` refuses, warns of or lets through, and how it leaves them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import ridgelab
from ridgelab import dmmse, ridge, sample_pool, sample_prompts

pytestmark = pytest.mark.filterwarnings("error:.*beats the Bayes predictor")

SETTING = {"dim": 3, "points": 6, "noise_variance": 0.25}
POOL = sample_pool(3, 8)
evaluate = partial(ridgelab.evaluate, device="cpu")


def guesser(seed, peeks):
    rng = np.random.default_rng(seed)

    def predict(x, y):
        a, b = ridge(x, y, 0.25).numpy() + 0.3 * rng.standard_normal((2, *y.shape))
        return np.where(abs(a - y.numpy()) < abs(b - y.numpy()), a, b) if peeks else a

    return predict


@pytest.mark.parametrize("seed", range(3))
def test_the_better_of_two_numpy_guesses_gets_a_warning(seed):
    models = {"peeks": guesser(seed, True), "honest": guesser(seed, False)}
    with pytest.warns(RuntimeWarning, match="peeks beats the Bayes predictor on gaussian") as found:
        evaluate(models, **SETTING, prompts=2048, seed=seed)
    assert [warning.filename for warning in found] == [__file__]


@pytest.mark.parametrize("variance", [0, 0.25])
@pytest.mark.parametrize("prompts", [2, 1024])
def test_models_as_good_as_bayes_get_no_warning(variance, prompts):
    models = {
        "wide ridge": lambda x, y: ridge(x.double(), y.double(), variance),
        "shrunk ridge": lambda x, y: 0.999 * ridge(x, y, variance),
        "wide dMMSE": lambda x, y: dmmse(x.double(), y.double(), POOL.double(), variance),
    }
    shifts = ["gaussian", "pool", "skewed", "subspace", "repeated_query", "sign"]
    setting = SETTING | {"noise_variance": variance}
    evaluate(models, **setting, pool=POOL, distributions=shifts, prompts=prompts)


@pytest.mark.parametrize(
    "predictor",
    [
        lambda x, y: x.roll(-1, 1).sum(2),
        lambda x, y: ridge(x, y, 0.25) + 0.01 * x[:, -1, :1],
        lambda x, y: ridge(x / x.std(1, keepdim=True), y, 0.25),
    ],
)
@pytest.mark.parametrize("source", ["gaussian", sample_prompts(**SETTING, prompts=2)])
def test_a_reader_of_later_x_is_refused(predictor, source):
    with pytest.raises(ValueError, match=r"reads a later x.*x\[:, \d:\] is perturbed"):
        evaluate(predictor, **SETTING, distributions=[source], prompts=10)


def test_a_sampling_predictor_passes_on_two_prompts():
    setting = SETTING | {"points": 60}
    evaluate(guesser(0, False), **setting, distributions=[sample_prompts(**setting, prompts=2)])


class OneStep(nn.Module):
    """One step of gradient descent from `start`, taken by autograd."""

    def __init__(self):
        super().__init__()
        self.start = nn.Parameter(torch.zeros(3))

    def forward(self, x, y):
        w = self.start.expand_as(x).clone()
        w.retain_grad()
        errors = (w @ x.mT - y[:, None]).tril(-1)
        (errors.square().sum() / 2).backward()
        return ((w - 0.1 * w.grad) * x).sum(2)


def test_a_predictor_may_use_autograd_and_keeps_its_gradients():
    def by_function(x, y):
        w = torch.zeros_like(x, requires_grad=True)
        (gradient,) = torch.autograd.grad((w @ x.mT - y[:, None]).tril(-1).square().sum() / 2, w)
        return ((w - 0.1 * gradient) * x).sum(2)

    def by_hand(x, y):
        return 0.1 * ((x @ x.mT).tril(-1) @ y[..., None])[..., 0]

    module = OneStep()
    module.start.grad = torch.ones(3)
    models = {"module": module, "function": by_function, "by hand": by_hand}
    mse = evaluate(models, **SETTING, prompts=100).by_k.set_index("estimator").mse
    for name in ("module", "function"):
        np.testing.assert_allclose(mse[name], mse["by hand"], rtol=1e-5)
    assert torch.equal(module.start.grad, torch.ones(3))


@pytest.mark.parametrize(
    ("dim", "points", "size", "seed"),
    [(*shape, seed) for shape in [(3, 6, 8), (8, 16, 64)] for seed in range(3)]
    + [(20, 41, 256, 0)],
)
def test_float32_dmmse_that_takes_the_label_in_and_out_passes(dim, points, size, seed):
    pool = sample_pool(dim, size, seed=seed)

    def predict(x, y, weight_of_label=0.0):
        fits = x @ pool.T
        e = (fits - y[..., None]).square()
        return (torch.softmax(-(e.cumsum(1) - e + weight_of_label * e) / 0.02, 2) * fits).sum(2)

    setting = {"dim": dim, "points": points, "noise_variance": 0.01, "pool": pool, "seed": seed}
    scores = evaluate(predict, **setting, prompts=200).summary.set_index("estimator")
    np.testing.assert_allclose(scores.mse_per_dim["model"], scores.mse_per_dim["dmmse"], rtol=1e-3)
    with pytest.raises(ValueError, match="reads the label that it predicts"):
        evaluate(partial(predict, weight_of_label=1e-3), **setting, prompts=200)


@pytest.mark.parametrize("seed", range(8))
def test_rounding_that_often_recurs_is_not_a_leak(seed):
    def sums(x, y):
        terms = x.bfloat16() * y.bfloat16()[..., None]
        return ((terms.cumsum(1) - terms) * x).sum(2) / 6

    evaluate(sums, **SETTING, prompts=2, seed=seed)


def test_a_refusal_names_batch_norm():
    norm = nn.BatchNorm1d(1)

    def wrapped(x, y):
        return ridge(x, norm(y[:, None])[:, 0], 0.25)

    with pytest.raises(ValueError, match=r"reads .*batch norm in train mode"):
        evaluate(wrapped, **SETTING, prompts=10)
    norm.eval()
    evaluate(wrapped, **SETTING, prompts=10)


def test_modules_that_are_lazy_or_return_nothing_from_train():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.LazyLinear(1)

        def train(self, mode=True):
            super().train(mode)

        def forward(self, x, y):
            return self.layer(x)[..., 0]

    assert np.isfinite(evaluate(Model(), **SETTING, prompts=10).by_k.mse).all()


def test_threads_on_one_module_leave_its_dropout_off():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.dropout = nn.Dropout()

        def forward(self, x, y):
            time.sleep(0.002)  # so that other threads run in the middle of a call
            modes.add(self.dropout.training)
            return self.dropout(x).sum(2)

    def run(_):
        together.wait(60)
        return evaluate(model, **SETTING, prompts=100, batch_size=40).by_k

    model, modes, together = Model(), set(), threading.Barrier(4)
    alone = evaluate(model, **SETTING, prompts=100).by_k
    with ThreadPoolExecutor(4) as workers:
        for table in workers.map(run, range(4)):
            pd.testing.assert_frame_equal(table, alone)
    assert modes == {False}
    assert all(module.training for module in model.modules())
