import pytest
import torch

from ridgelab import torch_files


@pytest.mark.parametrize("bits", [0b1000, 0xFF])
def test_damage_to_any_byte_is_named_or_changes_nothing(tmp_path, bits):
    path, weights = tmp_path / "a.pt", {"w": torch.arange(50.0) + 0.5}
    torch.save(weights, path)
    clean, refusals = path.read_bytes(), []
    for place, byte in enumerate(clean):
        path.write_bytes(clean[:place] + bytes([byte ^ bits]) + clean[place + 1 :])
        try:
            loaded = torch_files.load(path)
        except torch_files.DamagedError as error:
            refusals.append(str(error))
        else:
            torch.testing.assert_close(loaded, weights, rtol=0, atol=0)
    assert set(refusals) == {f"{path} is damaged"}
    assert len(refusals) < len(clean)  # dates and padding mean nothing
