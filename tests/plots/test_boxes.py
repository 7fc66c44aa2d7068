"""The check of rendered boxes fails on a figure that is bad in each way."""

import pytest
from boxes import assert_tidy

from ridgelab.plots.theme import panels


def good():
    figure, ((left, right),) = panels(1, 2)
    figure.set_size_inches(6, 3)
    for ax in (left, right):
        ax.plot([0, 1], [0, 1], label="line")
        ax.set(title="title", xlabel="x", ylabel="y", xlim=(0, 1), ylim=(0, 1))
        ax.set(xticks=[0, 1], yticks=[0, 1])
    left.legend(loc="upper left")
    return figure, left, right


def test_a_good_figure_passes_whatever_is_not_drawn():
    figure, left, right = good()
    left.text(0.5, 1.05, "hidden under the title", visible=False)
    right.set_xticks([0, 1, 5, 5.01])
    right.set_xlim(0, 1)
    assert_tidy(figure)


def loose(legend):
    legend.set_in_layout(False)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda a, b: [ax.set_title("W" * 20) for ax in (a, b)], "'W+' overlaps 'W+'"),
        (lambda a, b: a.set_xticks([0.5, 0.51], ["one", "two"]), "'one' overlaps 'two'"),
        (lambda a, b: [b.annotate(text, (0.5, 0.1)) for text in "pq"], "'p' overlaps 'q'"),
        (lambda a, b: a.set_ylabel("W" * 30), "'W+' is clipped"),
        (lambda a, b: a.figure.suptitle("W" * 60), "'W+' is clipped"),
        (lambda a, b: a.figure.legend(["W" * 60], loc="outside lower center"), "legend is clipped"),
        (lambda a, b: a.legend(loc="center"), "covers data"),
        (lambda a, b: a.scatter([0.15], [0.92]), "covers data"),
        (lambda a, b: a.fill_between([0, 1], 0, 1), "covers data"),
        (lambda a, b: a.bar([0.2], [1]), "covers data"),
        (lambda a, b: a.text(0.08, 0.9, "."), "legend covers '.'"),
        (lambda a, b: loose(a.legend(loc=(1.4, 0.8))), "not its own"),
        (lambda a, b: loose(a.legend(loc=(0.85, 0.2))), "crosses the edge"),
        (lambda a, b: a.set_title("line\n" * 11), "collapsed to \\["),
        (lambda a, b: a.set_title("line\n" * 40), "constrained_layout not applied"),
        (lambda a, b: b.set_position([0.3, 0.2, 0.5, 0.5]), "two axes overlap"),
        (lambda a, b: b.set_position([0.7, 0.2, 0.5, 0.5]), "axes is clipped"),
    ],
)
def test_each_fault_is_found(spoil, fault):
    figure, left, right = good()
    spoil(left, right)
    with pytest.raises(AssertionError, match=fault):
        assert_tidy(figure)
