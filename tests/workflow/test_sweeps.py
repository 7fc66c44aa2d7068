"""Several settings, from the config to the paper."""

import shutil
import subprocess

import pytest

from ridgelab.config import load


def settings(key, values):
    return [{"dim": 3, "points": 6, "noise_variance": 0.25, key: value} for value in values]


def test_a_sweep_is_drawn_against_what_differs(new_project, tiny):
    options = {"estimators": ["ridge"], "pool_sizes": [2], "pools": 1, "prompts": 64}
    options |= {"shown_pool_sizes": [2], "shown_k": [2, 6]}
    project = new_project(tiny(settings=settings("noise_variance", [1, 0]), **options))
    project.run()
    figures = {path.stem for path in (project / "figures").glob("*.pdf")}
    assert figures == {"mse_vs_k", "mse_vs_m", "mse_vs_noise"}
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", project / "results/paper.pdf", "-"], text=True)
        assert "against the noise variance" in " ".join(text.split())

    project.configure(tiny(settings=settings("dim", [3, 2]), **options))
    plots = {rule for rule in project.pending("figures") if rule.startswith("plot")}
    assert plots == {"plot_mse_vs_k", "plot_mse_vs_m", "plot_mse_vs_dim"}


@pytest.mark.parametrize(
    ("listed", "varied"),
    [([{}], set()), ([{}, {"dim": 2}], {"dim"}), ([{"points": 4}, {"dim": 2}], {"dim", "points"})],
)
def test_what_the_settings_differ_in(listed, varied):
    assert load({"icl": {"settings": listed}}, []).icl.varied == varied


@pytest.mark.parametrize("shown", [[7], [0], [2.5], [], [2, 2], [1, 2, 3, 4, 5]])
def test_shown_k_is_a_few_that_every_setting_has(shown):
    with pytest.raises(ValueError, match="shown_k"):
        load({"icl": {"settings": settings("points", [9, 6]), "shown_k": shown}}, [])
