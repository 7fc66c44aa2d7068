"""The theme is built on seaborn, which only drawing code loads and which changes no setting."""

import os
import subprocess
import sys

import matplotlib as mpl
import pandas as pd
import pytest

from ridgelab.plots.theme import heat_map, panels, theme
from ridgelab.sources import PACKAGE, Code

FIT_THEN_PLOT = """
import sys, warnings
from ridgelab.cli import main

main(["fit", "table.csv", "--target", "y", "--degree", "1"])
assert not {"seaborn", "matplotlib"} & set(sys.modules)

import matplotlib, pandas
settings = dict(dict.items(matplotlib.rcParams))
warnings.simplefilter("error")
main(["fit", "table.csv", "--target", "y", "--degree", "1", "--plot", "fit.png"])
assert "seaborn" in sys.modules
assert dict(dict.items(matplotlib.rcParams)) == settings
assert matplotlib.get_backend(auto_select=False) is None
"""


def test_fit_loads_seaborn_only_to_plot_and_chooses_no_backend(tmp_path):
    (tmp_path / "table.csv").write_text("x,y\n0,1\n1,3\n2,4\n3,8\n4,9\n")
    (tmp_path / "matplotlibrc").touch()  # in place of the machine's, which may name a backend
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    subprocess.run([sys.executable, "-c", FIT_THEN_PLOT], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "fit.png").exists()


def test_only_drawing_code_imports_seaborn():
    files = set(PACKAGE.rglob("*.py"))
    importers = {file for file in files if "import seaborn" in file.read_text()}
    assert PACKAGE / "plots/theme.py" in importers
    for file in files:
        place = file.relative_to(PACKAGE).with_suffix("")
        # The commands are left to the test above, since `fit --plot` draws.
        if not {"plots", "figures", "cli", "__main__"} & set(place.parts):
            assert not Code(".".join(place.parts) + ":any").sources() & importers, place


def test_the_theme_puts_back_every_setting():
    before = mpl.rcParams.copy()
    with theme(5, 16):
        assert mpl.rcParams["lines.linewidth"] == pytest.approx(2.4)
    assert mpl.rcParams.copy() == before


@pytest.mark.filterwarnings("error")
def test_a_heat_map_starts_at_the_bottom_with_level_labels():
    figure, ((ax,),) = panels()
    heat_map(ax, pd.DataFrame([[1, 2], [3, None]], columns=["W" * 40, "M" * 40]))
    assert figure.get_visible()
    assert ax.get_ylim() == (0, 2)
    assert {text.get_rotation() for text in ax.get_xticklabels() + ax.get_yticklabels()} == {0}
