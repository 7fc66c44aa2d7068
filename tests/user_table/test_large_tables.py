"""The reader's memory, its limits, and tables longer than one block of rows."""

import os
import threading
import tracemalloc

import numpy as np
import pytest

from ridgelab.user_table import columns, text
from ridgelab.user_table.cells import TableWarning
from ridgelab.user_table.read import read_table


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    file = tmp_path / "huge.csv"
    file.write_text("x,y\n1,2\n")
    os.truncate(file, text.MAX_BYTES + 1)
    tracemalloc.start()
    with pytest.raises(ValueError, match="larger than the limit of 1 GB"):
        read_table(file, "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6


def read_pipe(tmp_path, content):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[content], daemon=True).start()
    return read_table(pipe, "y")


def test_a_pipe_is_read(tmp_path):
    assert read_pipe(tmp_path, "x,y\n1,2\n").y.tolist() == [2]


def test_a_pipe_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 7)
    with pytest.raises(ValueError, match="larger than the limit"):
        read_pipe(tmp_path, "x,y\n1,2\n")


def test_only_the_columns_in_use_count_towards_the_limit_on_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "MAX_CELLS", 4)
    (file := tmp_path / "table.csv").write_text("x,y,z\n1,2,3\n4,5,6\n")
    assert read_table(file, "y", ["x"]).y.tolist() == [2, 5]
    with pytest.raises(ValueError, match="limit of 4 cells"):
        read_table(file, "y")


def test_a_wide_file_needs_a_few_times_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_CELLS", 1000)
    values = np.random.default_rng(0).integers(10**9, size=(12_000, 20))
    file, names = tmp_path / "wide.csv", ",".join("yxabcdefghijklmnopqr")
    np.savetxt(file, values, "%d", ",", header=names)
    tracemalloc.start()
    table = read_table(file, "y", ["x"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.x[:, 0].tolist() == values[:, 1].tolist()
    assert peak < 4 * file.stat().st_size


def test_late_rows_are_read_like_early_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(columns, "_BLOCK_CELLS", 1)
    file = tmp_path / "long.csv"
    rows = "site;x;y\n" + "".join(f"a;{k};{k % 7}\n" for k in range(1199))
    file.write_bytes(f"{rows}é;1\u00a0199;0,5\nTotal;719400;\n".encode("cp1252"))
    with pytest.warns(TableWarning, match="line 1202 looks like a total .* left out"):
        table = read_table(file, "y", ["x"])
    assert (table.x[:, 0].tolist(), table.y[-1]) == (list(range(1200)), 0.5)
    file.write_text(f"{rows}a;1;2 m\n")
    with pytest.raises(ValueError, match="line 1201, column 'y': '2 m'"):
        read_table(file, "y", ["x"])
