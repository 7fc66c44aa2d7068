"""The study's parts, on made-up times and a made-up clock."""

from itertools import groupby

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from ridgelab.config import load
from ridgelab.solvers import kernels
from ridgelab.solvers.solve import solve
from ridgelab.studies.calls import Setup
from ridgelab.studies.solvers import clock, grid, summary
from ridgelab.studies.solvers.config import Fit
from ridgelab.studies.solvers.convergence import excess_cost
from ridgelab.studies.solvers.costs import COSTS, entrants
from ridgelab.studies.solvers.data import column_scales, regression
from ridgelab.studies.solvers.race import fewest_steps, race
from ridgelab.studies.solvers.summary import fit_exponents
from ridgelab.studies.solvers.sweep import sweep
from ridgelab.studies.solvers.unbiased import gradient_error

FIT = dict(Fit())


def timings(solver, stage, variable, seconds, n=None, d=None, k=None):
    names = {"solver": solver, "stage": stage, "variable": variable, "device": "cpu"}
    return pd.DataFrame({**names, "n": n, "d": d, "k": k, "seconds": seconds})


@pytest.mark.parametrize("convert", [np.asarray, torch.as_tensor])
def test_every_stage_runs_on_arrays_and_on_tensors(monkeypatch, convert):
    monkeypatch.setattr(clock, "on_device", lambda values, device: convert(values))
    cases = [(name, stage) for name, cost in COSTS.items() for stage in [*cost.stages, "total"]]
    options = {"seed": 0, "repeats": 1, "threads": 1, "memory": 0, "device": "cpu"}
    table = sweep(cases, "d", [(32, 4, 2)], **options)
    assert list(zip(table["solver"], table["stage"], strict=True)) == cases
    assert table["n"].isna().equals(table["stage"] == "factor")
    assert table["k"].notna().equals(table["solver"].isin(["gd", "sgd"]))


def test_whole_calls_have_their_own_number_of_rounds(monkeypatch):
    timed = []
    monkeypatch.setattr(clock, "seconds", lambda call, device: timed.append(call) or 1.0)
    options = {"seed": 0, "threads": 1, "memory": 0, "device": "cpu"}
    cases, sizes = [("gd", "iterate"), ("gd", "total")], [(32, 4, 2), (32, 8, 2)]
    table = sweep(cases, "d", sizes, repeats=5, total_repeats=2, **options)
    assert table["repeats"].tolist() == [5, 5, 2, 2]
    assert len(timed) == 14


def test_exponent_and_interval_match_scipy_on_the_admitted_points():
    d = np.array([100, 500, 1000, 2000, 3000, 4000])
    seconds = d**3.0 * [50, 5, 1.1, 0.9, 1.05, 1]
    table, exponents = fit_exponents(timings("cholesky", "factor", "d", seconds, d=d), FIT)
    assert table["fitted"].tolist() == [False, False, True, True, True, True]
    peer = stats.linregress(np.log(d[2:]), np.log(seconds[2:]))
    margin = stats.t.ppf(0.975, 2) * peer.stderr
    expected = [peer.slope, peer.slope - margin, peer.slope + margin, 3]
    found = exponents.loc[0, ["measured", "low", "high", "theory"]].tolist()
    assert found == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize(
    ("stage", "k", "theory", "points"),
    [
        ("iterate", 10, 0, 4),
        ("total", 10, 1, 4),
        ("total", 10**9, 0, 4),
        ("total", 3 * 10**5, 1, 1),
    ],
)
def test_the_rule_follows_the_leading_term(stage, k, theory, points):
    n = np.array([1000, 130_000, 200_000, 300_000, 500_000])  # 100 MB is 125,000 rows
    _, exponents = fit_exponents(timings("sgd", stage, "n", 1.0, n=n, d=100, k=k), FIT)
    assert exponents.loc[0, ["theory", "points"]].tolist() == [theory, points]
    assert exponents["measured"].isna().all() == (points < 3)


@pytest.mark.parametrize(
    ("sizes", "span", "fitted"),
    [
        ([100, 999, 1000, 2000, 3000, 4000], 4, [1000, 2000, 3000, 4000]),
        ([100, 999, 1000, 2000, 3000, 4000], 40, [100, 999, 1000, 2000, 3000, 4000]),
        ([10, 100, 1000, 10000], 4, [100, 1000, 10000]),
    ],
)
def test_the_largest_sizes_are_fitted_whatever_their_times(sizes, span, fitted):
    for seconds in np.random.default_rng(0).lognormal(size=(3, len(sizes))):
        rows = timings("cholesky", "gram", "n", seconds, n=sizes, d=128)
        table, exponents = fit_exponents(rows, FIT | {"span": span})
        assert table["n"][table["fitted"]].tolist() == fitted
        assert exponents.loc[0, ["smallest", "largest"]].tolist() == [fitted[0], fitted[-1]]


def test_a_rate_that_doubles_over_two_doublings_takes_a_half_from_the_exponent():
    d, rate = np.array([1000, 2000, 4000]), 1e9 * np.array([1, 2**0.5, 2])
    rows = timings("cholesky", "factor", "d", d**3 / 3 / rate, d=d)
    tables = summary.of_sweeps([rows], FIT)
    assert tables["timings"]["operations_per_second"].tolist() == pytest.approx(rate, rel=1e-3)
    assert tables["exponents"].loc[0, ["measured", "rate_change"]].tolist() == [2.5, 2]


def test_no_sweep_gives_the_same_columns_and_no_row():
    options = {"seed": 0, "repeats": 1, "threads": 1, "memory": 0, "device": "cpu"}
    some = summary.of_sweeps([sweep([("gd", "iterate")], "d", [(32, 4, 2)], **options)], FIT)
    for name, table in summary.of_sweeps([], FIT).items():
        assert table.empty
        assert list(table.columns) == list(some[name].columns)


@pytest.mark.parametrize(("power", "holds"), [(2.65, True), (2.55, False), (3.5, False)])
def test_a_timing_claim_can_miss(power, holds):
    d = np.array([1000, 2000, 4000])
    _, exponents = fit_exponents(timings("cholesky", "factor", "d", d**power, d=d), FIT)
    [claim] = summary.exponent_claims(exponents, FIT)
    assert (claim.kind, claim.expected, claim.holds) == ("timing", 3, holds)


def test_cases_take_turns_and_a_cold_first_call_is_dropped(monkeypatch):
    log, time = [], [0.0]

    def call(name, warm):
        time[0] += warm if log[-1:] == [name] else 3 * warm
        log.append(name)

    monkeypatch.setattr(clock, "now", lambda device: time[0])
    calls = {"quick": lambda: call("quick", 1e-3), "slow": lambda: call("slow", 1.0)}
    times = clock.measure(calls, 5, "cpu")
    assert times["quick"] == {"seconds": 1e-3, "q1": 1e-3, "q3": 1e-3}
    assert log.count("slow") == 5
    assert [name for name, _ in groupby(log)] == ["quick", "slow"] * 3


def test_the_clock_waits_for_cuda(monkeypatch):
    waits = []
    monkeypatch.setattr("torch.cuda.synchronize", lambda: waits.append(True))
    clock.now("cpu")
    clock.now("cuda")
    assert waits == [True]


def test_fewest_steps_is_within_its_resolution_or_gives_up():
    for needed in range(1, 2000):
        found = fewest_steps(lambda k, m=needed: (float(k < m), 1 + k / 100), 0.5, limit=100)
        assert needed <= found <= 1.25 * needed
    assert fewest_steps(lambda k: (1.0, k), 0.5, limit=100) is None
    assert fewest_steps(lambda k: (np.nan, 0), 0.5, limit=100) is None


def test_race_steps_really_reach_the_accuracy(monkeypatch):
    monkeypatch.setattr("ridgelab.studies.solvers.race.PATIENCE", 60)
    options = {"noise": 0.5, "seed": 0, "repeats": 1, "threads": 1, "memory": 0, "device": "cpu"}
    table = race(
        [(99, 5)], ["cholesky", "svd", "gd", "sgd"], [0.05], [30], max_operations=1, **options
    )
    assert table["outcome"].tolist() == ["reached", "not run", "reached", "reached"]
    x, y = regression(0, 99, 5, 0.5)
    x *= column_scales(5, 30)
    fitted = x @ np.linalg.lstsq(x, y)[0]
    for row in table[2:].itertuples():
        w = solve(x, y, method=row.solver, steps=int(row.steps), tolerance=0).coefficients
        assert np.linalg.norm(x @ w - fitted) <= 0.05 * np.linalg.norm(fitted)


def test_only_the_cheapest_direct_solver_enters_a_large_cell():
    assert entrants(list(COSTS), 100, 10, 1e9) == list(COSTS)
    assert entrants(list(COSTS), 10**5, 1000, 1e9) == ["cholesky", "gd", "sgd"]


def test_convergence_follows_theory_and_the_claims_notice_a_wrong_step(monkeypatch):
    table = excess_cost(200, 4, 5.0, 0.5, max_steps={"gd": 512, "sgd": 2**17}, runs=8, seed=0)
    assert all(claim.holds for claim in summary.descent_claims(table))
    last = table[table["solver"] == "sgd"].groupby("schedule")["excess"].last()
    assert last["constant"] > 50 * max(last["decaying"], last["averaged"])
    real = kernels.gd_steps
    monkeypatch.setattr(kernels, "gd_steps", lambda *given: real(*given[:4], given[4] / 2))
    table = excess_cost(200, 4, 5.0, 0.5, max_steps={"gd": 64, "sgd": 1}, runs=2, seed=0)
    assert not any(claim.holds for claim in summary.descent_claims(table))


def test_unbiasedness_holds_and_the_claims_notice_a_row_that_is_never_drawn(monkeypatch):
    def outcomes():
        table = gradient_error(50, 4, 0.5, [1, 64, 16384], trials=100, seed=0)
        return [claim.holds for claim in summary.unbiasedness_claims(table)]

    assert outcomes() == [True, True]
    real = kernels.sgd_steps
    monkeypatch.setattr(kernels, "sgd_steps", lambda *a: real(*a[:5], a[5] % 49, a[6]))
    assert outcomes() == [False, False]


def plan(section):
    setup = Setup(load({"solvers": section}, []), "cpu")
    parts = (grid.summary, grid.convergence_summary, grid.race_summary, grid.unbiased, grid.paths)
    return [part(setup) for part in parts]


def sweeps(*changes):
    return {"sweeps": [{"solvers": ["gd"], "vary": "n", "values": [512]} | c for c in changes]}


@pytest.mark.parametrize(
    ("section", "message"),
    [
        (sweeps({"values": [2**30]}), r"sweeps\[0\]: needs 1,0\d\d\.\d GiB.*memory_gib is 4"),
        ({"race": {"n": [10**8]}}, r"race: needs [\d,.]+ GiB"),
        ({"convergence": {"n": 10**9}}, "convergence: needs"),
        ({"unbiased": {"samples": [10**10]}}, "unbiased: needs"),
        ({"paths": {"n": 10**10}}, "paths: needs"),
        (sweeps({"solvers": ["cholesy"]}), "did you mean cholesky"),
        (sweeps({"stages": ["gram"]}), "gd has none of these stages"),
        (sweeps({"stages": ["gram", "total"]}), "none of these solvers has the stage gram"),
        (sweeps({"solvers": ["qr"], "vary": "k"}), "no k to vary"),
        (sweeps({"solvers": ["qr"], "values": [100]}), "at least twice d"),
        (sweeps({"n": 5}), "cannot also be fixed"),
        (sweeps({}, {"d": 4}), "two sweeps time"),
        ({"race": {"solvers": ["gd"]}}, "include a direct solver"),
        ({"race": {"n": [4], "d": [4]}}, "no cell"),
    ],
)
def test_a_grid_that_cannot_run_is_refused_before_any_job(section, message):
    with pytest.raises(ValueError, match=message):
        plan(section)


def test_a_job_refuses_more_memory_than_its_machine_has():
    with pytest.raises(ValueError, match=r"needs 1,048,576\.0 GiB"):
        clock.require_memory(2**50, "cpu")
