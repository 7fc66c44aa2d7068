"""Which results a change makes stale. A result's key is in its path, so no run is needed to see."""

import os
import time
from importlib import import_module

import pytest

from ridgelab import sources
from ridgelab.config import load
from ridgelab.pipeline import hashes
from ridgelab.pipeline.keys import Keys
from ridgelab.sources import Code
from ridgelab.studies.calls import Call, Setup

GRIDS = {
    "icl": "pools conditions summary",
    "shifts": "conditions summary",
    "attention": "exact sampled gap descent summary",
    "transformer": "checkpoints scores paths summary",
    "solvers": "sweeps convergence convergence_time race unbiased summary",
    "polynomial": "curves sweeps surfaces coefficients digits summary",
}
ICL, SHIFTS, ATTENTION, TRANSFORMER, SOLVERS, POLYNOMIAL = (
    {f"{study}.{name}" for name in names.split()} for study, names in GRIDS.items()
)
EXPERIMENTS = ICL | SHIFTS | ATTENTION | TRANSFORMER | SOLVERS | POLYNOMIAL
SCORING = (ICL | SHIFTS | TRANSFORMER) - {"icl.pools", "transformer.checkpoints"}
BASELINES = SCORING | {"attention.sampled", "attention.summary"}


def keys(config, folder=".", device="cpu"):
    """The {key} of every job, by grid, and the hash of the code that draws the icl figures."""
    setup, known = Setup(load(config, [folder]), device), Keys()
    found = {"plots": {hashes.of_code(Code("studies.icl.figures:mse_vs_k"))}}
    for name in {*EXPERIMENTS, "shifts.checkpoints"}:
        study, function = name.split(".")
        calls = getattr(import_module(f"ridgelab.studies.{study}.grid"), function)(setup)
        found[name] = set(map(known.folder, calls if isinstance(calls, list) else [calls]))
    return found


def stale(before, after):
    return {name for name in before if after[name] - before[name]}


@pytest.fixture(scope="module")
def default():
    return keys({})


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"seed": 1}, EXPERIMENTS),
        ({"backend": "torch"}, SCORING),
        ({"icl": {"prompts": 999}}, {"icl.conditions", "icl.summary"}),
        ({"icl": {"estimators": ["ridge"]}}, {"icl.conditions", "icl.summary"}),
        ({"icl": {"pools": 4}}, ICL),
        ({"shifts": {"prompts": 99}}, SHIFTS),
        ({"attention": {"sampled": {"prompts": 99}}}, {"attention.sampled", "attention.summary"}),
        ({"attention": {"gap": {"pools": 3}}}, {"attention.gap", "attention.summary"}),
        ({"attention": {"descent": {"dim": 3}}}, {"attention.descent", "attention.summary"}),
        ({"transformer": {"prompts": 99}}, {"transformer.scores", "transformer.summary"}),
        ({"transformer": {"training": {"steps": 99}}}, TRANSFORMER),
        ({"solvers": {"fit": {"min_share": 0.5}}}, {"solvers.summary"}),
        ({"polynomial": {"repeats": 99}}, {"polynomial.sweeps", "polynomial.summary"}),
        ({"icl": {"shown_pool_sizes": [2]}, "figures": {"width": 5}}, set()),
        ({"studies": ["icl"], "custom": {"a": 1}}, set()),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_a_config_value_changes_the_keys_that_depend_on_it(default, config, expected):
    assert stale(default, keys(config)) == expected


def test_one_more_m_adds_one_pool_and_one_condition():
    before, after = (keys({"icl": {"pool_sizes": sizes}}) for sizes in ([2, 64], [64, 8, 2]))
    assert [len(after[name] - before[name]) for name in sorted(ICL)] == [1, 1, 1]


def test_spelling_and_order_change_no_key():
    written = keys({"icl": {"prompts": "1e3", "pool_sizes": [2, 1]}})
    assert written == keys({"icl": {"pool_sizes": [1.0, 2], "prompts": 1000}})


def test_a_card_has_its_own_conditions_and_the_same_stamps(default):
    on_a_card = {"icl.conditions"} | TRANSFORMER - {"transformer.summary"}
    assert stale(default, keys({}, device="cuda")) == on_a_card


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("files.py", EXPERIMENTS | {"plots"}),
        ("icl/kernels/lanes.py", BASELINES | {"plots"}),
        ("icl/kernels/dmmse/in_triton.py", BASELINES | {"plots"}),
        ("icl/models/linear_attention.py", ATTENTION | SHIFTS | {"plots"}),
        ("studies/attention/summary.py", {"attention.summary"}),
        ("icl/models/transformer.py", TRANSFORMER),
        ("solvers/descent.py", SOLVERS | {"polynomial.digits", "polynomial.summary"}),
        ("polynomial/fit.py", POLYNOMIAL),
        ("studies/solvers/summary.py", {"solvers.summary"}),
        ("plots/theme.py", {"plots"}),
        ("cli/fit.py", set()),
        ("pipeline/rules.py", set()),
    ],
)
def test_an_edit_changes_the_keys_of_the_jobs_that_run_it(default, package, file, expected):
    with (package / file).open("a") as stream:
        stream.write("EDITED = True\n")
    assert stale(default, keys({})) == expected


def test_comments_docstrings_and_line_ends_change_no_key(default, package):
    for file in package.rglob("*.py"):
        text = file.read_text().replace('"""', '"""Edited. ', 1).replace("\n\n\n", "\n# new\n")
        file.write_text(text, newline="\r\n")
    assert keys({}) == default


def test_a_key_takes_every_file_that_a_users_code_imports(tmp_path):
    files = {"main.py": "import models.net", "models/__init__.py": "", "models/layers.py": ""}
    files |= {"models/net.py": "from .layers import A\nfrom models.deep import blocks"}
    files |= {"models/deep/blocks.py": "from . import norm", "models/deep/norm.py": ""}
    (tmp_path / "models/deep").mkdir(parents=True)
    for name, text in {**files, "unused.py": ""}.items():
        (tmp_path / name).write_text(text)
    code = Code(f"{tmp_path}/main.py:f")
    for name in [*files, "unused.py"]:
        before = hashes.of_code(code)
        (tmp_path / name).write_text((tmp_path / name).read_text() + "\nEDITED = True")
        assert (hashes.of_code(code) != before) == (name in files), name


@pytest.mark.parametrize(
    ("text", "file"),
    [
        ("import ridgelab\nf = ridgelab.solve", "solvers/descent.py"),
        ("from ridgelab.icl.transformer import Transformer", "icl/models/transformer.py"),
    ],
)
def test_a_key_follows_the_names_that_ridgelab_imports_on_first_use(tmp_path, text, file):
    (tmp_path / "m.py").write_text(text)
    assert sources.PACKAGE / file in Code(f"{tmp_path}/m.py:f").sources()


def test_a_users_files_count_only_for_the_jobs_that_read_them(tmp_path, monkeypatch):
    mine = {"name": "mine", "function": "m.py:f", "inputs": ["M{M}.pt"]}
    config = {"icl": {"estimators": [mine], "pool_sizes": [2, 4]}}
    (tmp_path / "a").mkdir()
    for name in ("m.py", "M2.pt", "M4.pt"):
        (tmp_path / "a" / name).write_text("def f(condition, pool): ...")
    monkeypatch.chdir(tmp_path / "a")
    before = keys(config, tmp_path / "a")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert keys(config, moved) == before
    (moved / "M4.pt").write_text("retrained")
    after = keys(config, moved)
    assert stale(before, after) == {"icl.conditions", "icl.summary"}
    assert len(after["icl.conditions"] - before["icl.conditions"]) == 1


def test_equal_files_in_two_folders_give_two_checkpoints_and_two_scores(tmp_path):
    def of(folder, **entry):
        entry |= {"name": "mine", "function": f"{folder}/m.py:f"}
        return keys({"shifts": {"estimators": [entry]}}, tmp_path)

    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "m.py").write_text("from anywhere import f")
    train = {"steps": 1}
    assert "shifts.checkpoints" in stale(of("a", train=train), of("b", train=train))
    assert stale(of("a", inputs=["a/m.py"]), of("a", inputs=["b/m.py"])) == SHIFTS


def test_an_option_cannot_pass_for_a_file(tmp_path):
    known, digest = Keys(), hashes.of_input(tmp_path)
    calls = [Call("icl.pools:draw_pools", {"a": each}) for each in (tmp_path, {"$file": digest})]
    assert known.of(calls[0]) != known.of(calls[1])


def test_a_large_file_is_read_once_until_it_is_written_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reads, read = [], hashes.of_bytes_on_disk
    monkeypatch.setattr(hashes, "of_bytes_on_disk", lambda path: reads.append(path) or read(path))
    large = tmp_path / "weights.pt"
    large.write_bytes(bytes(2**20))
    time.sleep(1.1)  # the hash of a file that has just been written is not kept
    assert len({Keys().with_hash(large) for _ in range(3)}) == len(reads) == 1
    before, status = Keys().with_hash(large), large.stat()
    large.write_bytes(b"\1" * 2**20)
    os.utime(large, ns=(status.st_atime_ns, status.st_mtime_ns))  # as `cp -p` does
    assert Keys().with_hash(large) != before


def test_a_folder_is_keyed_by_its_files_and_not_by_litter(tmp_path):
    before = hashes.of_input(tmp_path)
    (tmp_path / "__pycache__").mkdir()
    for name in ("__pycache__/model.pyc", ".DS_Store"):
        (tmp_path / name).write_text("x")
    assert hashes.of_input(tmp_path) == before
    (tmp_path / "weights.pt").write_text("x")
    assert hashes.of_input(tmp_path) != before


def test_a_folders_key_follows_links_but_not_their_loops(tmp_path):
    for name in ("inputs", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "inputs/latest").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "inputs")
    before = hashes.of_input(tmp_path / "inputs")
    (tmp_path / "elsewhere/weights.pt").write_text("x")
    assert hashes.of_input(tmp_path / "inputs") != before
