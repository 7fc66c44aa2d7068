import numpy as np
import pandas as pd
import pytest
from drawn import lines, summary

from ridgelab.studies.transformer.figures import mse_vs_m
from ridgelab.studies.transformer.summary import thresholds

SIZES = [2, 4, 64, 256]


def model(delta_difference=(1, 1, 1, 1), delta_ridge=(1, 1, 1, 1), batch_size=8, replicate=0):
    rows = pd.DataFrame({"M": SIZES, "delta_difference": delta_difference})
    rows = rows.assign(delta_ridge=delta_ridge, batch_size=batch_size, replicate=replicate)
    return rows.assign(dim=3, points=8, noise_variance=0.25)


def test_the_threshold_is_interpolated_in_log_m():
    [row] = thresholds(model([5, 3, -1, -2])).itertuples()
    assert (row.definition, row.threshold, row.M_below, row.M_above) == ("equal_delta", 32, 4, 64)
    assert np.isnan([row.low, row.high]).all()
    assert thresholds(model()).empty
    assert thresholds(model()[:0]).empty


@pytest.mark.parametrize(
    ("other", "threshold", "low", "high"),
    [
        ([5, 1, -3, -2], 16, 8, 32),
        ([5, 1, 0.5, 1], 4 * 16 ** (8 / 9), 32, np.inf),
        ([-1, -1, -1, -1], 16, 0, 32),
        ([1, -1, 1, -3], 64, 32, 64 * 2**0.5),  # the nearer of its two crossings
    ],
)
def test_the_interval_spans_the_replicates_own_crossings(other, threshold, low, high):
    both = pd.concat([model([5, 3, -1, -2]), model(other, replicate=1)])
    [row] = thresholds(both).itertuples()
    assert [row.threshold, row.low, row.high] == pytest.approx([threshold, low, high])
    assert row.replicates == 2


def test_the_papers_threshold_is_where_a_larger_batch_starts_to_bring_ridge_nearer():
    small, large = model(delta_ridge=[9, 5, 4, 2]), model(delta_ridge=[12, 6, 1, 1], batch_size=16)
    [row] = thresholds(pd.concat([large, small])).itertuples()
    assert (row.definition, row.batch_size, row.larger_batch_size) == ("batch_size", 8, 16)
    assert row.threshold == pytest.approx(8)


def test_each_threshold_has_its_own_line_and_name_in_the_figure():
    small = model([5, 3, -1, -2], delta_ridge=[9, 5, 4, 2])
    large = model([5, 1, -3, -2], delta_ridge=[12, 6, 1, 1], batch_size=16)
    table = pd.concat(summary(["transformer"]).assign(batch_size=size) for size in (8, 16))
    drawn = lines(mse_vs_m(table, thresholds(pd.concat([small, large]))).axes[0])
    places = {"equal Δ, batch 8": 32, "equal Δ, batch 16": 8, "batches 8 and 16 cross": 8}
    marks = [drawn[rf"{name}: $M \approx {size}$"] for name, size in places.items()]
    assert [mark.get_xdata()[0] for mark in marks] == pytest.approx([*places.values()])
    assert len({str(mark._unscaled_dash_pattern) for mark in marks}) == 3
