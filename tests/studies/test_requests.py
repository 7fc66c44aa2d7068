"""The time and memory that a job asks a cluster for."""

import pytest

from ridgelab.config import load
from ridgelab.studies.calls import Setup
from ridgelab.studies.shifts import grid as shifts
from ridgelab.studies.transformer import grid as transformer


def minutes(distribution, estimators, dim=70, points=141, device="cpu"):
    section = {"setting": {"dim": dim, "points": points}, "prompts": 16384}
    section |= {"distributions": [distribution], "estimators": estimators}
    [call] = shifts.conditions(Setup(load({"shifts": section, "device": device}, []), device))
    return call.minutes


def test_bayes_counts_whether_it_is_listed_or_not():
    unlisted = minutes("sparse", ["least_squares"])
    # Its 54,740 supports take about 100 minutes on one core.
    assert 200 < unlisted < 1000
    assert minutes("sparse", ["least_squares", "bayes"]) == pytest.approx(unlisted, abs=2)
    assert minutes("gaussian", ["least_squares"]) < unlisted / 10
    assert minutes("sparse", ["least_squares"], dim=80) < unlisted / 10  # too large for a bayes
    assert minutes("sign", ["averaging"], 16, 2048) > 2 * minutes(
        "gaussian", ["averaging"], 16, 2048
    )


def test_a_slow_estimator_counts():
    slow = {"name": "gradient_descent", "options": {"steps": 1000}}
    assert minutes("gaussian", [slow]) > 10 * minutes("gaussian", ["gradient_descent"])


def test_a_card_does_not_shorten_least_squares_which_stays_on_the_cpu():
    on_cpu, on_card = (minutes("gaussian", ["least_squares"], 256, 513, d) for d in ("cpu", "cuda"))
    assert on_card > on_cpu / 2  # for other work, a card counts as 16 cores


@pytest.mark.parametrize("grid", [transformer.checkpoints, transformer.scores, transformer.paths])
def test_the_transformers_jobs_ask_for_cudas_memory(grid):
    on_cpu, on_card = (grid(Setup(load({}, []), device))[0].mem_mb for device in ("cpu", "cuda"))
    assert on_card >= on_cpu + 2000
