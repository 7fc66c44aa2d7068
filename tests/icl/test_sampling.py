import numpy as np
import pytest
import torch
from scipy import stats

from ridgelab import sample_pool, sample_prompts


def test_smaller_draws_are_prefixes_of_larger():
    assert torch.equal(sample_pool(5, 1000)[:7], sample_pool(5, 7))
    for pool in (None, sample_pool(3, 7)):
        many, few = (sample_prompts(3, 4, 0.25, count, pool=pool) for count in (2500, 1030))
        assert all(torch.equal(a[:1030], b) for a, b in zip(many, few, strict=True))


def test_every_stream_is_its_own():
    variants = [{}, {"seed": 1}, {"seed": 2**32}, {"index": 1}, {"pool": sample_pool(3, 2)}]
    variants += [{"training_step": 0}, {"training_step": 1}]
    starts = [sample_prompts(3, 4, 0.25, 2048, **options)[0][::1024, 0] for options in variants]
    starts += [sample_pool(3, 1), sample_pool(3, 1, index=1), sample_pool(3, 1, seed=1)]
    assert len(torch.cat(starts).unique()) == torch.cat(starts).numel()


def test_prompts_follow_the_model():
    pool = sample_pool(2, 5)
    x, exact = sample_prompts(2, 6, 0, 5000, pool=pool)
    misfit = (x @ pool.T - exact[..., None]).abs().amax(1)
    assert misfit.amin(1).max() < 1e-5
    assert stats.chisquare(misfit.argmin(1).bincount()).pvalue > 1e-4
    noise = sample_prompts(2, 6, 4, 5000, pool=pool)[1] - exact
    x_new, y_new = (part.double().numpy() for part in sample_prompts(2, 6, 0, 5000))
    tasks = np.linalg.pinv(x_new) @ y_new[..., None]
    for values in (x, noise / 2, tasks, sample_pool(4, 5000)):
        assert stats.kstest(values.flatten(), "norm").pvalue > 1e-4


@pytest.mark.parametrize(
    "options", [{"seed": -1}, {"index": 0.5}, {"pool": torch.ones(4, 2)}, {"training_step": -1}]
)
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sample_prompts(3, 4, 0.25, 8, **options)


def test_prompts_can_be_drawn_inside_a_function_that_torch_differentiates():
    gradient = torch.func.grad(lambda w: (sample_prompts(3, 4, 0.25, 8)[0] @ w).sum())(
        torch.ones(3)
    )
    torch.testing.assert_close(gradient, sample_prompts(3, 4, 0.25, 8)[0].sum((0, 1)))
