"""Results that earlier releases pickled still open, and give the values that they gave.

Each release's own code wrote its `fits.pickle`, with the values that it computed beside each fit.
Never write those files again: they stand for the ones that users keep.
"""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest

RELEASED = Path(__file__).parents[1] / "released"
FIRST, SECOND = "be85d90", "b5c9b5a"


def stored(release):
    return pickle.loads((RELEASED / release / "stored/fits.pickle").read_bytes())


def assert_attributes(result, expected):
    for name, value in expected.items():
        np.testing.assert_equal(getattr(result, name), value, name)


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_a_fit_keeps_its_attributes_and_predictions(release):
    for name, then in stored(release)["fits"].items():
        for fit in (then["fit"], pickle.loads(pickle.dumps(then["fit"]))):
            assert_attributes(fit, then["attributes"])
            assert fit.predict(then["x"]).tolist() == then["predict"], name
            assert (fit.degree, fit.intercept) == (then["degree"], then["intercept"]), name
            assert fit.origins == fit.date_formats == {}
    assert f"degree={then['degree']}," in repr(fit)


def test_a_fit_of_the_first_release_says_to_fit_again_for_what_it_lacks(tmp_path):
    for then in stored(FIRST)["fits"].values():
        fit = then["fit"]
        assert fit.rows is None
        assert math.isnan(fit.penalty)
        with pytest.raises(ValueError, match=r"no interval, .* early release .*fit the data again"):
            fit.interval(then["x"])
        with pytest.raises(ValueError, match=r"cannot save, .* early release .*fit the data again"):
            fit.save(tmp_path / "fit.json")
    assert not list(tmp_path.iterdir())


def test_a_fit_of_the_second_release_keeps_its_intervals_and_its_saved_file(tmp_path):
    for name, then in stored(SECOND)["fits"].items():
        then["fit"].save(tmp_path / "fit.json")
        assert (tmp_path / "fit.json").read_bytes() == then["save"], name
        if then["interval"]:  # SciPy's quantile varies in its last digits
            np.testing.assert_allclose(then["fit"].interval(then["x"]), then["interval"], 1e-9)


@pytest.mark.parametrize("release", [FIRST, SECOND])
def test_a_table_and_a_cross_validation_keep_their_attributes(release):
    others = stored(release)["others"]
    for result, attributes in others.values():
        assert_attributes(result, attributes)
    assert others["read_table"][0].origins == {}
