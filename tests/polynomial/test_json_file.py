"""`fit.save` and `load_fit`."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from designs import HARD, REDUNDANT, beside_a_timestamp

import ridgelab
from ridgelab.polynomial import json_file
from ridgelab.polynomial.fit import predict_with_interval

pytestmark = pytest.mark.filterwarnings("ignore::ridgelab.polynomial.fit.RankWarning")
STORED = Path(__file__).parent / "saved_fits"


@pytest.fixture
def fit():
    return ridgelab.fit_polynomial([1, 2, 3, 4, 5], [1, 3, 2, 7, 9], 2, names=['größe "ä"'])


@pytest.fixture
def file(fit, tmp_path):
    fit.save(str(tmp_path / "a fit.json"))
    return tmp_path / "a fit.json"


def assert_round_trip(fit, x, folder):
    fit.save(folder / "first.json")
    json.loads((folder / "first.json").read_text(), parse_constant=pytest.fail)
    loaded = ridgelab.load_fit(folder / "first.json")
    for name, value in vars(fit).items():
        if not name.startswith("_"):
            assert type(getattr(loaded, name)) is type(value), name
            np.testing.assert_equal(getattr(loaded, name), value, name)
    assert loaded.predict(x).tobytes() == fit.predict(x).tobytes()
    ours, theirs = (predict_with_interval(each, x) for each in (fit, loaded))
    assert (theirs.low.tobytes(), theirs.high.tobytes()) == (
        ours.low.tobytes(),
        ours.high.tobytes(),
    )
    assert list(theirs.undefined) == list(ours.undefined)
    loaded.save(folder / "second.json")
    assert (folder / "second.json").read_bytes() == (folder / "first.json").read_bytes()


@pytest.mark.parametrize("model", [{}, {"intercept": False}, {"penalty": 3}])
@pytest.mark.parametrize("case", [*HARD, *REDUNDANT])
def test_a_loaded_fit_gives_the_same_bits(case, model, tmp_path):
    rng = np.random.default_rng(0)
    if case in HARD:
        x, degree = HARD[case][0](rng), HARD[case][1]
    else:
        x, degree = beside_a_timestamp(case, 1726000000)[0], 2
    fit = ridgelab.fit_polynomial(x, rng.normal(size=len(x)), degree, **model)
    assert_round_trip(fit, np.concatenate([x, x[:5] + 3]), tmp_path)


@pytest.mark.parametrize(
    ("x", "y", "degree", "intercept"),
    [([1], [2], 0, True), ([1, 2, 3], [4, 4, 4], 1, True), ([0, 0], [1, 2], 2, False)],
)
def test_degenerate_fits_are_saved_too(x, y, degree, intercept, tmp_path):
    assert_round_trip(ridgelab.fit_polynomial(x, y, degree, intercept=intercept), [0, 9], tmp_path)


@pytest.mark.parametrize("name", ["years", "constrained", "sheared"])
def test_files_of_version_1_give_the_numbers_that_they_gave(name):
    """Never write these files again: they stand for those that users keep."""
    fit = ridgelab.load_fit(STORED / f"version_1_{name}.json")
    x, fitted, low, high = json.loads((STORED / "expected.json").read_text())[name].values()
    assert fit.predict(x).tolist() == fitted
    np.testing.assert_allclose(fit.interval(x), [low, high], rtol=1e-9)  # SciPy's quantile varies


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_reformatted_file_still_loads(fit, file, encoding):
    text = json.dumps(json.loads(file.read_text()), indent=4, sort_keys=True, ensure_ascii=False)
    file.write_text(text.replace(".0,", ","), encoding, newline="\r\n")
    assert ridgelab.load_fit(file).interval([7]) == fit.interval([7])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged or cut short"),
        (lambda text: b"", "damaged or cut short"),
        (lambda text: text.replace(b'"rows": 5', b'"rows": 6'), "damaged or was edited"),
        (lambda text: text.replace(b'"version": 1', b'"version": 2'), "version 2, from a newer"),
        (lambda text: text.replace(b'"version": 1', b'"version": "1"'), "damaged"),
        (lambda text: b"x,y\n1,2\n", "not a saved fit"),
        (lambda text: b"\x89PNG\r\n\xff", "not a saved fit"),
        (lambda text: b"[1, 2]", "not a saved fit"),
        (lambda text: b'{"terms": ["1"], "coefficients": [2.0]}', "not a saved fit.*--save"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(file, change, message):
    file.write_bytes(change(file.read_bytes()))
    with pytest.raises(ValueError, match=f"a fit.json .*{message}"):
        ridgelab.load_fit(file)


def test_no_flipped_bit_changes_a_number_unnoticed(fit, file):
    content, refused = file.read_bytes(), 0
    for place in range(len(content)):
        file.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            loaded = ridgelab.load_fit(file)
        except ValueError:
            refused += 1
        else:  # a 17th digit can change and still name the same float
            assert json_file._encode(vars(loaded)) == json_file._encode(vars(fit))
    assert refused > 0.95 * len(content)


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document["steps"].update(parent=[0, 0, 99]),
        lambda document: document["steps"].update(variable=[0, 0, -1]),
        lambda document: document["weights"].pop(),
        lambda document: document["orthogonal"]["norms"].pop(),
        lambda document: document.pop("rank"),
    ],
)
def test_a_file_that_another_program_wrote_wrongly_is_refused(file, change):
    document = json.loads(file.read_text())
    del document["sha256"]
    change(document)
    document["sha256"] = json_file._checksum(json_file._parse(json.dumps(document)))
    file.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="is damaged: "):
        ridgelab.load_fit(file)


def test_a_failed_save_leaves_the_old_file(file, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = file.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"a fit\.json: No space left"):
        ridgelab.fit_polynomial([1, 2], [1, 2], 1).save(file)
    assert [path.read_bytes() for path in file.parent.iterdir()] == [before]


def test_a_link_is_followed_and_only_a_regular_file_is_replaced(fit, file, tmp_path):
    (tmp_path / "link").symlink_to(file)
    ridgelab.fit_polynomial([1, 2], [1, 2], 1).save(tmp_path / "link")
    assert ridgelab.load_fit(file).rows == 2
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "pipe", tmp_path):
        with pytest.raises(ValueError, match="not a regular file"):
            fit.save(path)
