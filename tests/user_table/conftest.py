import pytest


@pytest.fixture
def save(tmp_path):
    def save(content):
        file = tmp_path / "table.txt"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    return save
