import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from ridgelab import ridge_risk
from ridgelab.icl import risk as risk_module


@pytest.fixture
def risk_at(monkeypatch):
    """`ridge_risk` after each of some numbers of examples, without the integrals for the others."""
    shrinkage = risk_module._shrinkage

    def compute(dim, examples, variance):
        wanted = {(min(n, dim), max(n, dim), variance) for n in examples}
        monkeypatch.setattr(
            risk_module, "_shrinkage", lambda *args: shrinkage(*args) if args in wanted else np.nan
        )
        return ridge_risk(dim, max(examples) + 1, variance)

    return compute


def test_reference_values(shared):
    reference = pd.read_csv(shared / "reference/ridge_risk.csv")
    np.testing.assert_allclose(ridge_risk(8, 16, 0.25), reference.mse, atol=6e-7)


@pytest.mark.parametrize("variance", [1e-6, 0.25, 100])
def test_one_dimension_is_an_integral_over_chi(risk_at, variance):
    examples = (1, 2, 7, 599)
    risk = risk_at(1, examples, variance)
    for n in examples:
        mean, _ = integrate.quad(
            lambda s, n=n: stats.chi.pdf(s, n) / (s**2 + variance),
            *(0, n**0.5 + 10),
            points=[1e-3, 1e-2, 0.1, n**0.5],
            epsabs=0,
            epsrel=1e-11,
        )
        assert risk[n] == pytest.approx(variance * (1 + mean), rel=1e-9)


def test_small_noise_at_the_largest_dim_gives_the_inverse_wishart_mean(risk_at):
    n = np.array([1, 2, 49, 100, 151, 194, 195, 205, 206, 213, 220])  # odd and even ranks
    at_200 = risk_at(200, n, 1e-10)
    shrinkage = (at_200[n] - np.maximum(200 - n, 0)) / 1e-10 - 1
    expected = np.minimum(n, 200) / (abs(n - 200) - 1)
    np.testing.assert_allclose(shrinkage[n > 200], expected[n > 200], rtol=1e-7)
    np.testing.assert_allclose(shrinkage, expected, atol=1e-3)  # all that 200 − n leaves of it


@pytest.mark.parametrize(("dim", "variance"), [(3, 1e-3), (20, 0.25), (200, 0.25), (51, 100)])
def test_against_sampled_spectra_around_the_square_case(risk_at, dim, variance):
    examples = (dim - 1, dim, dim + 1)
    risk, rng = risk_at(dim, examples, variance), np.random.default_rng(dim)
    for n in examples:
        x = rng.standard_normal((20_000 // dim, n, dim))
        draws = variance * (1 + (1 / (np.linalg.eigvalsh(x.mT @ x) + variance)).sum(1))
        assert abs(draws.mean() - risk[n]) < 4 * stats.sem(draws)


def test_without_noise():
    assert ridge_risk(3, 6, 0).tolist() == [3, 2, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((201, 2, 1), "up to 200"),
        ((0, 2, 1), "dim"),
        ((2, 2.5, 1), "points"),
        ((2, 2, -1), "noise"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        ridge_risk(*arguments)
