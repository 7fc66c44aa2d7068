import numpy as np
import oracles
import pytest
import torch
from scipy import stats

from ridgelab import distribution, sample_pool, sample_prompts
from ridgelab.icl.distributions.registry import DISTRIBUTIONS
from ridgelab.icl.sampling import Sampler

DIM, POINTS, PROMPTS = 4, 7, 8000
POOL = sample_pool(DIM, 5)
every_built_in = pytest.mark.parametrize("name", DISTRIBUTIONS)


def draw(name, noise=0, prompts=PROMPTS, points=POINTS, seed=0, **options):
    """x and y, and then the queries and their labels if those are separate."""
    sampler = Sampler(distribution(name, **options), DIM, points, noise, POOL.numpy(), seed, 0)
    return [part.double().numpy() for part in sampler.draw(prompts)]


def tasks(x, y):
    w = np.linalg.pinv(x) @ y[..., None]
    assert np.abs(x @ w - y[..., None]).max() < 1e-4
    return w[..., 0]


def outer(vectors):
    return vectors[:, :, None] * vectors[:, None]


def assert_mean(samples, expected):
    """To five standard errors, over the first axis."""
    error = np.abs(samples.mean(0) - expected)
    assert (error <= 5 * samples.std(0) / len(samples) ** 0.5 + 1e-6).all()


@every_built_in
def test_second_moments(name):
    x, y, *_ = draw(name, 0.25)
    signal = {"pool": float(POOL.square().sum(1).mean()), "sparse": 3, "tree": 1}.get(name, DIM)
    assert_mean(x, 0)
    if name == "orthogonal_query":  # its last point is the query, which is 0
        x, y = x[:, :-1], y[:, :-1]
    assert_mean((x**2).sum(2), DIM)
    assert_mean(y, 0)
    assert_mean(y**2, signal + (2.125 if name == "mixed_noise" else 0.25))


@every_built_in
def test_fewer_prompts_are_a_prefix(name):
    many = draw(name, 0.25, 1100)
    for count in (1, 7, 1030):
        for whole, part in zip(many, draw(name, 0.25, count), strict=True):
            assert np.array_equal(whole[:count], part)


@every_built_in
def test_the_scales_multiply_x_and_the_noiseless_label(name):
    options = {"variances": [0]} if name == "mixed_noise" else {}
    x, y, *_ = draw(name, prompts=20, **options)
    scaled = draw(name, prompts=20, input_scale=2, task_scale=3, **options)
    np.testing.assert_allclose(scaled[0], 2 * x)
    np.testing.assert_allclose(scaled[1], 3 * {"quadratic": 4, "tree": 1}.get(name, 2) * y, 1e-6)


@every_built_in
@pytest.mark.parametrize(("dim", "points"), [(1, 1), (1, 3), (5, 1), (5, 2)])
def test_the_smallest_shapes(name, dim, points):
    source = distribution(name, **({"nonzeros": 1} if name == "sparse" else {}))
    x, y = sample_prompts(dim, points, 0.25, 3, distribution=source, pool=sample_pool(dim, 2))
    assert (x.shape, y.shape) == ((3, points, dim), (3, points))
    assert all(part.dtype == torch.float32 and part.isfinite().all() for part in (x, y))


@pytest.mark.parametrize(("name", "pool"), [("gaussian", None), ("pool", POOL)])
def test_the_defaults_by_name(name, pool):
    named = sample_prompts(DIM, POINTS, 0.25, 9, pool=POOL, distribution=name)
    assert all(map(torch.equal, named, sample_prompts(DIM, POINTS, 0.25, 9, pool=pool)))


@pytest.mark.parametrize(
    ("name", "options", "spectrum"),
    [
        ("skewed", {}, [1, 1 / 4, 1 / 9, 1 / 16]),
        ("subspace", {}, [1, 1, 0, 0]),
        ("subspace", {"rank": 3}, [1, 1, 1, 0]),
    ],
)
def test_covariances(name, options, spectrum):
    first, other = (draw(name, seed=seed, **options)[0].reshape(-1, DIM) for seed in (0, 1))
    expected = DIM * np.array(spectrum) / sum(spectrum)
    np.testing.assert_allclose(np.linalg.eigvalsh(np.cov(first.T))[::-1], expected, 0.03, 1e-10)
    assert np.abs(np.cov(first.T) - np.cov(other.T)).max() > 0.1  # each seed has its own rotation


@pytest.mark.parametrize("name", ["orthant", "orthogonal_query", "repeated_query"])
def test_separate_queries_share_the_task_and_have_fresh_noise(name):
    x, y, queries, labels = draw(name)
    tasks(np.concatenate([x, queries], 1), np.concatenate([y, labels], 1))
    assert np.array_equal(x[:, -1], queries[:, -1])
    assert np.array_equal(y[:, -1], labels[:, -1])
    assert_mean(outer(queries[:, 0]), np.eye(DIM))
    _, noisy_y, _, noisy_labels = draw(name, 1)
    assert_mean((noisy_labels - labels) ** 2, 1)
    for n in range(1, POINTS):
        assert_mean((noisy_labels - labels)[:, n, None] * (noisy_y - y)[:, :n], 0)


def test_orthant():
    x, _, queries, _ = draw("orthant")
    assert (x[:, :-1] * x[:, :1] >= 0).all()
    assert_mean(outer(np.sign(x[:, 0])), np.eye(DIM))
    assert_mean(queries * np.sign(x[:, :1]), 0)


def test_orthogonal_query():
    x, _, queries, _ = draw("orthogonal_query")
    assert np.abs(np.tril(queries @ x.mT, -1)).max() < 1e-5
    assert not queries[:, DIM:].any()
    for n in range(DIM):
        assert_mean(queries[:, n], 0)
        assert_mean(outer(queries[:, n]), np.eye(DIM))


def test_repeated_query():
    x, _, queries, _ = draw("repeated_query")
    for n in range(1, POINTS):
        same = (x[:, :n] == queries[:, n, None]).all(2)
        assert (same.sum(1) == 1).all()
        assert_mean(same, 1 / n)


def test_mixed_noise_has_one_variance_for_a_prompt():
    noise = draw("mixed_noise", 100, variances=[0, 4])[1] - draw("gaussian")[1]
    noisy = noise.any(1)
    assert_mean(noisy, 0.5)
    assert_mean(noise[noisy] ** 2, 4)


def test_sparse():
    w = tasks(*draw("sparse", nonzeros=2))
    support = np.abs(w) > 1e-5
    assert (support.sum(1) == 2).mean() > 0.999
    assert_mean(outer(support), np.where(np.eye(DIM), 1 / 2, 1 / 6))
    assert stats.kstest(w[support], "norm").pvalue > 1e-4


def test_sign():
    w = tasks(*draw("sign"))
    np.testing.assert_allclose(np.abs(w), 1, 1e-4)
    assert_mean(w, 0)
    assert_mean(outer(w), np.eye(DIM))


def test_laplace():
    assert (
        stats.kstest(tasks(*draw("laplace")).ravel(), stats.laplace(0, 0.5**0.5).cdf).pvalue > 1e-4
    )


def test_quadratic():
    x, y = draw("quadratic")
    assert stats.kstest(tasks(x**2 / 3**0.5, y).ravel(), "norm").pvalue > 1e-4


def test_relu_has_the_arc_cosine_kernel():
    x, y = draw("relu", width=10)
    lengths = np.linalg.norm(x[:, :2], axis=2).prod(1)
    angle = np.arccos((x[:, 0] * x[:, 1]).sum(1) / lengths)
    kernel = lengths * (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi
    assert_mean((y[:, 0] * y[:, 1] - kernel)[:, None] * np.c_[angle, np.ones(PROMPTS)], 0)


@pytest.mark.parametrize("depth", [1, 3])
def test_two_points_share_a_leaf_if_their_signs_agree_at_every_node(depth):
    x, y = draw("tree", depth=depth)
    agreement = (x[:, 0] * x[:, 1] > 0).mean(1)
    for share in np.unique(agreement):
        assert_mean((y[:, 0] == y[:, 1])[agreement == share], share**depth)
    assert stats.kstest(y[:, 0], "norm").pvalue > 1e-4


def uniform(generator, prompts, points, dim, slope=1):
    x = generator.uniform(size=(prompts, points, dim))
    return x, slope * x.sum(2) + generator.standard_normal((prompts, points))


def test_a_function_is_seeded_and_gives_prefixes():
    source = distribution(uniform, slope=2)
    assert (source.name, distribution(uniform, "My own").name) == ("uniform", "My own")
    x, y = sample_prompts(DIM, POINTS, 0, 2100, distribution=source)
    assert_mean((y - 2 * x.sum(2)).numpy(), 0)
    assert len(x[::1024, 0, 0].unique()) == 3
    assert torch.equal(sample_prompts(DIM, POINTS, 0, 1030, distribution=source)[1], y[:1030])
    for other in ({"seed": 1}, {"index": 1}, {"training_step": 0}):
        assert (sample_prompts(DIM, POINTS, 0, 1, distribution=source, **other)[1] != y[:1]).all()


@pytest.mark.parametrize("convert", [torch.clone, torch.Tensor.numpy, torch.Tensor.double])
def test_arrays_are_copied_and_given_back_in_order(convert):
    x, y = oracles.prompts(0, 1100, POINTS, DIM)
    given = [convert(part.clone()) for part in (x, y[..., None])]
    source = distribution(given)
    given[0][:] = 0
    drawn = sample_prompts(DIM, POINTS, 9, 1030, distribution=source)
    assert all(map(torch.equal, drawn, (x[:1030], y[:1030])))


X, Y = np.ones((5, POINTS, DIM)), np.ones((5, POINTS))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("spars", {}, "sparse"),
        ("sparse", {"nonzeros": 0}, "nonzeros"),
        ("sparse", {"nonzeros": 5}, "above dim = 4"),
        ("subspace", {"rank": 5}, "above dim = 4"),
        ("gaussian", {"rank": 2}, "rank"),
        ("gaussian", {"input_scale": 0}, "input_scale"),
        ("mixed_noise", {"variances": []}, "variances"),
        ("mixed_noise", {"variances": 1}, "variances"),
        ("pool", {}, "pass `pool`"),
        (3, {}, "got int"),
        ((X,), {}, "a pair"),
        ((X, Y[:, 1:]), {}, "y must have shape"),
        ((X * np.nan, Y), {}, "x holds NaN"),
        ((X, Y), {"input_scale": 2}, "input_scale"),
        ((X[:2], Y[:2]), {}, "fixed set of 2"),
        ((X[..., :2], Y), {}, "dim = 2"),
        (lambda *_: (X, Y), {}, "was asked for"),
        (lambda *_: X, {}, "a pair"),
    ],
)
def test_bad_distributions(source, options, message):
    with pytest.raises(ValueError, match=message):
        sample_prompts(DIM, POINTS, 0, 3, distribution=distribution(source, **options))
