"""What a paper's figure needs: seaborn's words, a width, and the user's own style and axes."""

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from figures.made_up_models import benchmark, legend, lines
from matplotlib.figure import Figure
from matplotlib.image import imread
from report.by_hand import made
from results.made_up import SIZES, sweep

import krbench as kb

FOUR = sweep({}, {"kernel": "laplace"})


def looks(axes, *properties):
    """Each curve's properties, with each distinct value as the place where it first occurs."""
    values = [[getattr(line, f"get_{p}")() for line in lines(axes, None)] for p in properties]
    return [[each.index(value) for value in each] for each in values]


def test_hue_sets_the_colour_and_style_the_dashes():
    figure = kb.plot(FOUR, y="bias", hue="kernel", style="ridge")
    assert looks(figure.axes[0], "color", "linestyle") == [[0, 0, 2, 2], [0, 1, 0, 1]]
    assert legend(figure)[:4] == ["laplace", "rbf", "ridge=0", "ridge=0.001"]


def test_what_hue_and_style_leave_out_is_not_pooled_and_can_be_told_apart():
    (axes,) = kb.plot(FOUR, y="bias", hue="ridge").axes
    assert looks(axes, "color", "marker") == [[0, 1, 0, 1], [0, 0, 2, 2]]
    (axes,) = kb.plot(FOUR, y="bias", style="ridge").axes
    assert looks(axes, "color", "linestyle") == [[0, 0, 2, 2], [0, 1, 0, 1]]


def test_hue_may_be_a_column_of_the_users_or_the_data_set():
    rows = benchmark(["pol", "bike"])
    rows["kind"] = np.where(rows.kernel == "none", "tree", "kernel")
    figure = kb.plot(rows, hue="kind")
    assert looks(figure.axes[1], "color") == [[0, 0, 2]]
    assert legend(figure)[:2] == ["kind=kernel, rbf", "kind=tree"]
    figure = kb.plot(rows[rows.kernel == "none"], hue="data")
    assert len(figure.axes) == 1 and legend(figure)[:2] == ["bike", "pol"]


def test_n_over_d_gives_a_curve_for_each_d_or_one_curve_at_a_single_n():
    rows = sweep(*({"data.d": d, "kernel.lengthscale": d / 2, "ridge": [0.0]} for d in (20, 80)))
    drawn = lines(kb.plot(rows, x="n/d", y="bias").axes[0])
    assert [list(line.get_xdata()) for line in drawn] == [[n / d for n in SIZES] for d in (20, 80)]
    (line,) = lines(kb.plot(rows[rows.n == 100], x="n/d", y="bias").axes[0])
    assert list(line.get_xdata()) == [1.25, 5]


def test_sizes_that_are_multiples_of_d_make_curves_along_d():
    rows = sweep(*({"data.d": d, "n": [d // 2, 2 * d], "ridge": [0.0]} for d in (20, 40, 80)))
    figure = kb.plot(rows, x="data.d", y="bias")
    assert legend(figure) == ["n/d=0.5", "n/d=2"]
    assert [list(line.get_xdata()) for line in lines(figure.axes[0])] == [[20, 40, 80]] * 2


def test_a_setting_that_is_empty_at_its_default_is_still_on_the_axis():
    cell = {"data": "mnist", "n": [50], "ridge": [0.0]}
    rows = sweep(cell, cell | {"data.flip": 0.2}, data_digest="a")
    assert list(lines(kb.plot(rows, x="data.flip").axes[0])[0].get_xdata()) == [0, 0.2]


@pytest.mark.parametrize("yscale", ["linear", "log", "symlog"])
def test_the_scale_can_be_chosen(yscale):
    assert kb.plot(FOUR, y="variance", yscale=yscale).axes[0].get_yscale() == yscale


def test_a_figure_goes_on_the_users_axes_and_touches_no_others():
    figure = Figure(figsize=(6, 2))
    left, right = figure.subplots(1, 2)
    left.plot([10, 400], [1, 1], label="mine")
    assert kb.plot(FOUR[FOUR.kernel == "rbf"], ax=left) is figure
    kb.plot(FOUR[FOUR.kernel == "laplace"], ax=left)
    assert left.get_ylabel() == "test MSE" and looks(left, "color") == [[0, 1, 2, 3, 4]]
    texts = [text.get_text() for text in left.get_legend().get_texts()]
    assert texts[:4] == [
        "mine",
        "rbf, krr, ridge=0",
        "rbf, krr, ridge=0.001",
        "laplace, krr, ridge=0",
    ]
    assert figure.axes == [left, right] and not right.lines and not figure.legends
    assert list(figure.get_size_inches()) == [6, 2]


def test_several_panels_need_as_many_axes():
    all_axes = Figure().subplots(1, 2)
    kb.plot(FOUR, y=["bias", "variance"], ax=all_axes)
    assert [axes.get_ylabel() for axes in all_axes] == ["squared bias", "variance"]
    with pytest.raises(kb.KrbenchError, match="2 panels, and you gave 1"):
        kb.plot(benchmark(["pol", "bike"]), ax=all_axes[0])


def test_the_users_rcparams_win():
    own = {"font.family": "serif", "font.size": 6, "lines.linewidth": 3, "xtick.labelsize": 4}
    with mpl.rc_context(own | {"axes.prop_cycle": mpl.cycler(color=["red", "blue"])}):
        (axes,) = kb.plot(sweep({}), y="bias").axes
    assert [(line.get_color(), line.get_lw()) for line in lines(axes)] == [("red", 3), ("blue", 3)]
    assert (axes.xaxis.label.get_family(), axes.xaxis.label.get_size()) == (["serif"], 6)
    ticks = axes.get_xticklabels()
    assert {(*tick.get_family(), tick.get_size()) for tick in ticks} == {("serif", 4)}


@pytest.mark.parametrize(
    ("size", "options"), [(8, {"y": "test_mse"}), (12, {}), (10, {"kind": "heatmap"})]
)
def test_everything_fits_inside_the_width(size, options, tmp_path):
    rows = pd.concat([FOUR, sweep({"kernel": "a kernel with a name far too long for one line"})])
    with mpl.rc_context({"font.family": "serif", "font.size": size, "savefig.bbox": "tight"}):
        figure = kb.plot(rows, width=3.25, path=tmp_path / "a.png", **options)
    assert imread(tmp_path / "a.png").shape[1] == 3.25 * 200
    figure.draw_without_rendering()
    key = figure.subfigs[0].legends[0].get_window_extent()
    for box in (
        key,
        figure.subfigs[0].texts[0].get_window_extent(),
        *(a.get_tightbbox() for a in figure.axes),
    ):
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
        assert box is key or not box.overlaps(key)
    low, high = figure.axes[0].get_xlim()
    shown = (t for t in figure.axes[0].get_xticklabels() if low <= t.get_position()[0] <= high)
    ticks = [tick.get_window_extent() for tick in shown]
    assert all(tick.count_overlaps(ticks) == 1 for tick in ticks)
    assert min(figure.axes[0].bbox.size) > 1.2 * figure.dpi


@pytest.mark.parametrize("width", [2.6, 2.8, 3.0, 3.2, 3.4])
def test_long_tick_labels_do_not_overlap(width):
    seconds = {"seconds": lambda rows: rows.n / 11_000}
    table = made({"a": [3, 2, 1]}, sizes=(10, 100, 1400), **seconds)
    figure = kb.plot(table, x="seconds", width=width)
    figure.draw_without_rendering()
    low, high = figure.axes[0].get_xlim()
    shown = (t for t in figure.axes[0].get_xticklabels() if low <= t.get_position()[0] <= high)
    ticks = [tick.get_window_extent() for tick in shown]
    assert len(ticks) > 1 and all(tick.count_overlaps(ticks) == 1 for tick in ticks)
