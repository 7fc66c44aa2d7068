"""Numbers as spreadsheets and statistical offices show them: with units, brackets and flags."""

import numpy as np
import pytest

from ridgelab.user_table.cells import TableWarning
from ridgelab.user_table.read import read_features, read_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(save):
    def read(*cells, separator=","):
        rows = [f'{k}{separator}"{cell}"\n' for k, cell in enumerate(cells)]
        return read_table(save(f"x{separator}y\n{''.join(rows)}"), "y").y.tolist()

    return read


@pytest.mark.parametrize(
    ("positive", "negative", "unit"),
    [
        ("${}", "-${}", "$"),
        ("${}", "$-{}", "$"),
        (" $ {} ", " $ ({})", "$"),
        ("£{}", "(£{})", "£"),
        ("{}\u00a0€", "({}) €", "€"),
        ("R$ {}", "−R$ {}", "R$"),
        ("₹{}", "-₹{}", "₹"),
        ("{}%", "({}%)", "%"),
        ("{} %", "-{} %", "%"),
    ],
)
@pytest.mark.parametrize("marks", [",.", ".,"])
def test_random_amounts_are_read_as_shown(read, positive, negative, unit, marks):
    values = np.random.default_rng(0).normal(0, 3000, 20).round(2).tolist()
    digits = [f"{abs(value):,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    cells = [
        (negative if v < 0 else positive).format(d) for v, d in zip(values, digits, strict=True)
    ]
    with pytest.warns(TableWarning) as warned:
        assert read(*cells) == values
    assert [f"'y' has the unit {unit}," in str(each.message) for each in warned] == [True]


def test_brackets_alone_are_negative_also_in_the_first_row(save):
    table = read_table(save("x,y\n(2),(5.5)\n3,(1700000000000000001)\n"), "y", ["x"])
    assert (table.x.tolist(), table.y.tolist()) == ([[-2], [3]], [-5.5, -1700000000000000001])


def test_whole_dollars_have_thousands_and_a_dash_for_zero(read):
    with pytest.warns(TableWarning, match="unit"):
        assert read("$1,200", "$950", " $ -   ") == [1200, 950, 0]


def test_a_point_in_whole_euros_may_group_thousands(read):
    with pytest.warns(TableWarning, match="unit"), pytest.raises(ValueError, match="ambiguous"):
        read("€1.000", "€950")


def test_a_first_amount_of_a_thousand_is_no_unit(save):
    with pytest.warns(TableWarning, match="has the unit"):
        assert read_features(save("x\n$1000\n$5\n"), ["x"]).x.tolist() == [[1000], [5]]


def test_flags_are_dropped_from_values_and_from_gaps(save):
    with pytest.warns(TableWarning, match="flags 'c', 'e' .* column 'x', on lines 3, 4"):
        rows = read_features(save("x\tz\n1.5 \ta\n1 200.5 e\tb\n: c\tc\n"), ["x"])
    np.testing.assert_array_equal(rows.x[:, 0], [1.5, 1200.5, np.nan])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "€6"], "line 3.*mixed units"),
        (["5%", "0.06"], "line 3.*mixed units"),
        (["5", "$6"], "line 3.*mixed units"),
        (["1 000 kr", "950 kr"], "line 2.*not numeric. If it holds categories"),
        (["5 g", "6 g"], "line 2.*may be a unit"),
        *[
            (["5", cell], "line 3.*is not a number: correct")
            for cell in ["1.2k", "3M", "3 M", "3 kg", "(-5)", "(5", "5$5"]
        ],
    ],
)
def test_other_letters_and_mixed_units_are_refused(read, cells, message):
    with pytest.raises(ValueError, match=message):
        read(*cells)


def test_amounts_are_default_features_only_where_earlier_releases_found_none(save):
    with pytest.warns(TableWarning, match="not used as features.*'share'.*use --features"):
        assert read_table(save("x,share,y\n1,5%,2\n3,6%,5\n"), "y").features == ["x"]
    with pytest.warns(TableWarning, match="has the unit %"):
        assert read_table(save("share,y\n5%,2\n6%,5\n"), "y").features == ["share"]


@pytest.mark.parametrize(
    ("cells", "is_text"),
    [
        (["usa", "japan", "usa"], True),
        (["fiat", "500", "vw"], True),
        (["n.d.", "n.d.", "4"], False),
    ],
)
def test_a_column_of_text_is_told_from_one_with_gaps(save, cells, is_text):
    with pytest.raises(ValueError, match="line 2, column 'x'") as error:
        read_table(save("x,y\n" + "".join(f"{cell},1\n" for cell in cells)), "y", ["x"])
    advice = [words in str(error.value) for words in ("not numeric", "get_dummies", "--missing")]
    assert advice == [is_text, is_text, not is_text]
