import pytest
import torch

from ridgelab import load_transformer
from ridgelab.icl.models.transformer import Transformer

SHAPE = {"dim": 2, "points": 4, "layers": 1, "width": 8, "heads": 2, "io_bias": False}
STATES = {step: Transformer(**SHAPE).state_dict() for step in (5, 10)}


@pytest.fixture
def path(tmp_path):
    torch.save({"shape": SHAPE, "weights": STATES}, tmp_path / "a.pt")
    return tmp_path / "a.pt"


@pytest.mark.parametrize(("step", "kept"), [(None, 10), (5, 5)])
def test_a_step_is_loaded_for_evaluation(path, step, kept):
    generator = torch.get_rng_state()
    model = load_transformer(str(path), step)
    torch.testing.assert_close(model.state_dict(), STATES[kept], rtol=0, atol=0)
    assert not model.training
    assert torch.equal(torch.get_rng_state(), generator)


def test_a_missing_step_lists_the_others(path):
    with pytest.raises(ValueError, match=r"no step 0; choose from \[5, 10\]"):
        load_transformer(path, 0)


def test_a_list_of_paths_is_refused(path):
    with pytest.raises(ValueError, match="one file"):
        load_transformer([path])


@pytest.mark.parametrize("shape", [(1, 5, 2), (1, 4, 3)])
def test_prompts_that_do_not_fit_are_refused(path, shape):
    with pytest.raises(ValueError, match="K ≤ 4, D = 2"):
        load_transformer(path)(torch.zeros(shape), torch.zeros(shape[:2]))


def flip_a_weight(path):
    content = bytearray(path.read_bytes())
    content[content.index(STATES[10]["read_in.weight"].numpy().tobytes())] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "cannot read"),
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "is damaged"),
        (flip_a_weight, "is damaged"),
        (lambda path: torch.save(STATES[5], path), "lacks shape or weights"),
        (lambda path: torch.save(Transformer(**SHAPE), path), "not a checkpoint"),
    ],
)
def test_a_bad_file_is_named(path, spoil, message):
    spoil(path)
    with pytest.raises(ValueError, match=message) as error:
        load_transformer(path)
    assert str(path) in str(error.value)
