import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from figures.made_up_models import benchmark, caption, legend, levels, lines, marks
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from results.made_up import SIZES, record, sweep, trials

import krbench as kb
from krbench._figures import plot as plotting
from krbench._figures.scales import scale_for
from krbench._results.store import table

FORECAST = {
    "forecast_mse": lambda rows: 2 * rows.test_mse,
    "forecast_bias": lambda rows: 2 * rows.bias,
    "forecast_variance": lambda rows: 2 * rows.variance,
    "forecast_extrapolated": lambda rows: rows.n > 100,
    "pilot": 100,
}


def forecast_only(one):
    measured = ["test_mse", "train_mse", "bias", "variance", "fits", "rank", "route"]
    return replace(one, rows=one.rows.drop(columns=measured).assign(status="forecast"))


def test_the_default_figure_shows_medians_and_quartiles():
    rows = table(trials(5, units="years²"))
    figure = kb.plot(rows)
    assert [axes.get_ylabel() for axes in figure.axes] == [
        *("test MSE (years²)", "squared bias (years²)", "variance (years²)")
    ]
    for axes, metric in zip(figure.axes, ["test_mse", "bias", "variance"], strict=True):
        assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
        assert list(axes.lines[-1].get_xdata()) == [50, 50]
        for line, band, ridge in zip(lines(axes), axes.collections, [0, 1e-3], strict=True):
            values = rows[rows.ridge == ridge].pivot(index="n", columns="trial", values=metric)
            np.testing.assert_array_equal(line.get_xydata().T, [SIZES, np.median(values, axis=1)])
            edges = np.quantile(values, [0.25, 0.75], axis=1)
            assert set(band.get_paths()[0].vertices[:, 1]) == set(edges.flat)
    assert legend(figure) == ["ridge=0", "ridge=0.001", "n = d = 50"]
    assert "25% to 75% quantiles of 5 trials" in caption(figure)
    assert "decomposition=noise" in caption(figure)
    assert figure.subfigs[0].get_suptitle() == "synthetic (d = 50): rbf, krr"


def test_the_band_can_be_chosen_or_left_out():
    assert "10% to 90%" in caption(kb.plot(sweep({}), y="bias", band=(0.1, 0.9)))
    assert not kb.plot(sweep({}), y="bias", band=None).axes[0].collections


def test_each_data_set_has_its_own_axes_and_only_panels_with_values():
    undecomposed = {"bias": np.nan, "variance": np.nan}
    real = trials(settings={"data": "mnist", "decomposition": "none"}, columns=undecomposed)
    figure = kb.plot(table(real + trials()))
    assert [len(part.axes) for part in figure.subfigs] == [1, 3]


def test_a_curve_keeps_its_colour_between_data_sets():
    figure = kb.plot(sweep({"data": "mnist"}, {"ridge": [1e-3]}), y="bias")
    assert lines(figure.axes[0])[1].get_color() == lines(figure.axes[1])[0].get_color()


@given(st.lists(st.floats(-1e30, 1e30), min_size=1), st.lists(st.floats(-1e30, 1e30)))
def test_a_log_axis_is_never_chosen_for_zeros_or_negatives(medians, edges):
    assert scale_for(medians, edges)[0] != "log" or min(medians + edges) > 0


def test_negative_bias_and_zero_variance_stay_in_view():
    odd = {"bias": lambda rows: rows.bias.mask(rows.n == 50, -30.0), "variance": 0.0}
    _, bias, variance = kb.plot(sweep({}, columns=odd)).axes
    assert bias.get_yscale() == "symlog" and bias.get_ylim()[0] < -30
    assert variance.get_ylim()[0] < 0 < variance.get_ylim()[1]


def test_no_tick_crowds_the_zero_of_an_axis_with_both_signs():
    odd = {"bias": lambda rows: np.where(rows.n == 50, -5e4, 2e3)}
    (axes,) = kb.plot(sweep({}, columns=odd), y="bias").axes
    assert min(abs(tick) for tick in axes.get_yticks() if tick) == 1e3


def test_the_caption_says_that_a_resampled_bias_holds_the_noise():
    assert "noise in the bias" in caption(kb.plot(sweep({"decomposition": "resample"})))


def test_twelve_curves_differ_and_their_legend_covers_no_data():
    kernels = ({"kernel": f"a_long_kernel_name_{i}", "ridge": [0.0]} for i in range(12))
    figure = kb.plot(sweep(*kernels, count=1), y="bias")
    drawn = lines(figure.axes[0])
    assert len({line.get_color() for line in drawn}) == 12
    assert len({line.get_marker() for line in drawn}) == 12
    FigureCanvasAgg(figure).draw()
    box = figure.subfigs[0].legends[0].get_window_extent()
    assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert not any(box.overlaps(axes.get_tightbbox()) for axes in figure.axes)


def test_a_figure_has_a_stated_limit_on_its_rows(monkeypatch, capsys):
    rows = sweep({"data": "a"}, {"data": "b"}, count=1)
    monkeypatch.setattr(plotting, "_MOST_ROWS", 1)
    assert "first 1 of 2 rows" in caption(kb.plot(rows))
    assert "first 1 of 2 rows" in capsys.readouterr().err


def test_forecasts_are_dashed_then_dotted_in_their_curves_colour():
    ahead = trials(settings={"n_test": 7}, columns=FORECAST, verb="forecast")
    for axes in kb.plot(table(trials() + [forecast_only(one) for one in ahead])).axes:
        assert len(lines(axes)) == 2
        for solid, dashed, dotted in zip(*(lines(axes, s) for s in ("-", "--", ":")), strict=True):
            assert solid.get_color() == dashed.get_color() == dotted.get_color()
            np.testing.assert_array_equal(dashed.get_ydata(), 2 * solid.get_ydata()[:6])
            assert list(dotted.get_xdata()) == [100, 200, 400]


def test_a_table_of_forecasts_alone_plots():
    rows = table(forecast_only(one) for one in trials(columns=FORECAST))
    figure = kb.plot(rows)
    assert [(len(lines(axes)), len(lines(axes, "--"))) for axes in figure.axes] == [(0, 2)] * 3
    assert kb.plot(rows, kind="heatmap").axes[-1].get_ylabel() == "forecast test MSE"


def test_the_bound_is_scaled_by_a_constant_that_the_caption_states():
    figure = kb.plot(sweep({}, columns={"variance_bound": lambda rows: 4 * rows.variance}))
    assert not lines(figure.axes[0], "-.")
    for measured, bound in zip(lines(figure.axes[2]), lines(figure.axes[2], "-."), strict=True):
        np.testing.assert_array_equal(bound.get_ydata(), measured.get_ydata())
    assert "V₁ × 0.25 for rbf, krr, ridge=0;" in caption(figure)


def test_the_ridge_on_the_axis_keeps_zero_and_says_which_sizes_are_shown():
    rows = sweep({"ridge": [0.0, 1e-5, 1e-3], "n": list(range(10, 260, 10))}, count=1)
    figure = kb.plot(rows, x="ridge", y="test_mse")
    (axes,) = figure.axes
    assert axes.get_xscale() == "symlog" and axes.get_xlim()[0] < 0
    assert "6 of 25 values of n" in caption(figure) and legend(figure)[-1] == "n=250"
    np.testing.assert_array_equal(
        lines(axes)[-1].get_xydata(), rows[rows.n == 250][["ridge", "test_mse"]]
    )


def test_a_setting_on_the_axis_leaves_out_experiments_without_it():
    cell = {"n": [50], "ridge": [0.0]}
    rows = sweep(cell, *(cell | {"estimator": "rff", "estimator.features": s} for s in (80, 20)))
    figure = kb.plot(rows, x="estimator.features", y="bias")
    assert [list(line.get_xdata()) for line in lines(figure.axes[0])] == [[20, 80]]
    assert "without estimator.features" in caption(figure) and "features = n = 50" in legend(figure)


@pytest.mark.parametrize(
    ("all_settings", "label"),
    [
        ([{"n": [50]}], "ridge"),
        ([{"n": [50], "data.d": d, "kernel.lengthscale": d / 2} for d in (1, 2, 4)], "features d"),
        (
            [{"n": [n], "ridge": [0.0], "data": name} for n, name in [(1, "a"), (2, "b")]],
            "training rows n",
        ),
    ],
)
def test_with_one_size_the_axis_is_what_varies_most(all_settings, label):
    assert kb.plot(sweep(*all_settings, count=1), y="bias").axes[0].get_xlabel() == label


def test_a_heat_map_holds_the_medians_on_one_colour_scale():
    rows = table(trials() + trials(settings={"kernel": "poly"}, height=10))
    poly, rbf, _ = kb.plot(rows, kind="heatmap", y="variance").axes
    for axes in (poly, rbf):
        cells = rows[rows.kernel == axes.get_title()]
        expected = cells.pivot_table(
            index="ridge", columns="n", values="variance", aggfunc="median"
        )
        np.testing.assert_array_equal(axes.collections[0].get_array(), expected)
        assert list(axes.lines[0].get_ydata()) == list(expected.to_numpy().argmin(axis=0))
        assert list(axes.lines[1].get_xdata()) == [SIZES.index(50)] * 2
    assert poly.collections[0].get_clim() == rbf.collections[0].get_clim()


@pytest.mark.parametrize("options", [{}, {"x": "kernel"}, {"kind": "heatmap"}])
def test_names_stay_text(options):
    names = ["<script>", "=1+1", "$x_$", "_leading"]
    rows = sweep(*({"data": "$y_$", "kernel": name, "n": [10]} for name in names), count=1)
    figure = kb.plot(rows.rename(columns={"bias": "$z_$"}), y="$z_$", **options)
    figure.draw_without_rendering()  # mathtext would refuse these names
    texts = [text.get_text() for text in figure.findobj(Text)]
    for name in (*names, "$y_$", "$z_$"):
        assert any(text.startswith(name) for text in texts)


def test_files_are_saved_and_global_state_is_left_alone(tmp_path):
    before = mpl.rcParams.copy(), plt.get_fignums()
    for name, start in [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("new/a.svg", b"<?xml")]:
        figure = kb.plot(table([record()]).head(1), y="bias", path=tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    assert b"/Type3" not in (tmp_path / "a.PDF").read_bytes()  # which journals refuse
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert (mpl.rcParams.copy(), plt.get_fignums()) == before


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: "runs", {}, "no DataFrame"),
        (lambda rows: rows[rows.n < 0], {}, "no rows"),
        (lambda rows: rows.drop(columns="trial"), {}, "lacks values of trial"),
        (None, {"y": "varience"}, "Did you mean variance"),
        (None, {"y": "status"}, "y=status"),
        (None, {"y": []}, r"y=\[\]"),
        (lambda rows: rows.assign(bias=np.nan), {"y": "bias"}, "no such value"),
        (None, {"x": "trial"}, "x=trial"),
        (None, {"x": "seconds"}, "extras=seconds"),
        (None, {"x": "data"}, "never share an axis"),
        (None, {"x": "ridge", "kind": "heatmap"}, "x=ridge"),
        (None, {"kind": "heat"}, "heatmap"),
        (None, {"band": (25, 75)}, "quantiles"),
        (lambda rows: rows.assign(n=pd.cut(rows.n, 2)), {}, "n is no longer a number"),
        (None, {"hue": "kernal"}, "Did you mean kernel"),
        (None, {"style": "n"}, "horizontal axis"),
        (lambda rows: pd.concat([rows] * 3).assign(own=range(48)), {"hue": "own"}, "48 values"),
        (None, {"hue": "kernel", "kind": "heatmap"}, "do not apply"),
        (None, {"yscale": "logarithmic"}, "symlog"),
        (None, {"width": 300}, "inches"),
        (None, {"ax": "left"}, "matplotlib Axes"),
        (None, {"kind": "chosen"}, "none of these models is tuned"),
        (lambda rows: rows.assign(status="failed"), {}, "every row is failed"),
        (None, {"path": "risk.jpg"}, r"\.png"),
    ],
)
def test_mistakes_are_explained(change, options, message):
    with pytest.raises(kb.KrbenchError, match=message):
        kb.plot((change or pd.DataFrame)(sweep({}, count=1)), **options)


def test_results_open_without_the_components_and_print_without_matplotlib():
    script = """
import sys
import krbench._report.summary, krbench._results.export
assert "matplotlib" not in sys.modules
import krbench._report.page
heavy = {"torch", "hydra", "krbench.data", "krbench.kernels", "krbench.estimators"}
assert not heavy & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_model_without_a_ridge_is_a_curve_and_no_part_of_a_heat_map():
    rows = sweep({}, {"estimator": "neighbours", "ridge": [0.0]})
    rows.loc[rows.estimator == "neighbours", ["ridge", "ridge_decay", "lam"]] = np.nan
    assert legend(kb.plot(rows))[:3] == ["krr, ridge=0", "krr, ridge=0.001", "neighbours"]
    assert "ridge are left out" in caption(kb.plot(rows, kind="heatmap"))
    with pytest.raises(kb.KrbenchError, match="none of these models has a ridge"):
        kb.plot(rows[rows.ridge.isna()], kind="heatmap")


def test_many_data_sets_share_one_legend_and_a_model_keeps_its_colour():
    rows = benchmark(["pol", "bike", "gas", "wine"])
    figure = kb.plot(rows[(rows["data.set"] != "bike") | (rows.estimator != "ard")])
    assert [axes.get_title() for axes in figure.axes] == [
        f"{name} (d = 50)" for name in ("bike", "gas", "pol", "wine")
    ]
    assert figure.axes[0].get_gridspec().get_geometry() == (1, 4)
    assert sorted(legend(figure)) == ["forest", "n = d", "rbf, ard", "rbf, tuned"]
    drawn = {(line.get_label(), line.get_color()) for axes in figure.axes for line in lines(axes)}
    assert len(drawn) == len({colour for _, colour in drawn}) == 3


@pytest.mark.parametrize("status", ["failed", "unconverged"])
def test_unusable_rows_break_the_line_and_are_marked_and_counted(status):
    rows = benchmark(models=[("none", "forest")])
    lost = (rows.n == 20) | ((rows.n == 70) & (rows.trial == 0))
    figure = kb.plot(rows.assign(status=rows.status.mask(lost, status)))
    line, cross, _ = figure.axes[0].lines
    expected = rows.test_mse.mask(lost).groupby(rows.n).median()
    np.testing.assert_array_equal(line.get_ydata(), expected)
    assert cross.get_xydata().tolist() == [[70, expected[70]]]
    assert "4 failed or unconverged rows of forest" in caption(figure)


def test_a_data_set_whose_every_fit_failed_is_named():
    rows = benchmark(["pol", "bike"], [("none", "forest")])
    rows.loc[rows["data.set"] == "pol", "status"] = "failed"
    assert "rows of forest (pol)" in caption(kb.plot(rows))


@pytest.mark.parametrize("kind", ["curves", "heatmap"])
def test_imprecise_points_are_ringed(kind):
    flag = {"imprecise": lambda rows: (rows.n == 35) & (rows.ridge == 0) & (rows.trial == 1)}
    figure = kb.plot(sweep({}, columns=flag), y="test_mse", kind=kind)
    (ring,) = [line for line in figure.axes[0].lines if line.get_markerfacecolor() == "none"]
    assert list(ring.get_xdata()) == [35 if kind == "curves" else SIZES.index(35)]
    assert "imprecise" in legend(figure)


def test_identical_trials_get_no_band():
    rows = sweep({}, columns={"test_mse": lambda rows: 1 / rows.n + 1e-15 * rows.trial / rows.n})
    figure = kb.plot(rows, y="test_mse")
    assert not figure.axes[0].collections and "3 trials are identical" in caption(figure)


def test_the_line_marks_the_rank_where_it_is_below_d():
    rows = table(trials(columns={"feature_rank": 30}) + trials(settings={"kernel": "poly"}))
    figure = kb.plot(rows, y="bias")
    assert marks(figure.axes[0]) == [30] and legend(figure)[-1] == "n = rank = 30"
    assert marks(kb.plot(rows, x="n/d", y="bias").axes[0]) == [0.6]
    (place,) = marks(kb.plot(rows, kind="heatmap").axes[1])
    assert SIZES.index(20) < place < SIZES.index(35)


def test_a_forecast_has_its_interval_as_a_band_and_the_theory_its_peaks():
    ahead = FORECAST | {
        "forecast_low": lambda rows: 1.5 * rows.test_mse,
        "forecast_high": lambda rows: 3 * rows.test_mse,
        "forecast_peaks": "[25,324,2900]",
    }
    rows = sweep({"ridge": [0.0]}, count=1, columns=ahead)
    figure = kb.plot(rows, y="test_mse")
    edges = {y for band in figure.axes[0].collections for y in band.get_paths()[0].vertices[:, 1]}
    assert edges == {*rows.forecast_low, *rows.forecast_high}
    assert marks(figure.axes[0]) == [25, 324]
    assert {"forecast's 80% interval", "theory's peaks: n = 25, 324"} <= set(legend(figure))


def test_what_was_chosen_is_drawn_against_n_for_tuned_models_alone():
    rows = pd.concat([benchmark(), sweep({})], ignore_index=True)
    rows["chosen_lengthscale"] = (100 / rows.n).where(rows.estimator == "tuned")
    lists = rows.apply(lambda row: f"[{row.n + row.trial},0.5]", axis=1)
    rows["chosen_lengthscales"] = lists.where(rows.estimator == "ard")
    figure = kb.plot(rows, kind="chosen")
    one, each, lam = figure.axes
    assert [list(line.get_ydata()) for line in lines(one)] == [[100 / n for n in SIZES]]
    assert [tick.get_text() for tick in each.get_yticklabels()] == ["x2", "x1"]
    assert {"0.5", "11", "400"} <= {text.get_text() for text in each.texts}
    assert [list(line.get_ydata()) for line in lines(lam)] == [[1e-3] * len(SIZES)] * 2
    colours = {line.get_label(): line.get_color() for line in lines(kb.plot(rows).axes[3])}
    assert all(line.get_color() == colours[line.get_label()] for line in lines(figure.axes[2]))


def test_weights_and_relevances_are_drawn_by_name():
    rows = benchmark(models=[("none", "blend")])
    rows["weights"] = [f'{{"plain": {10 / n}, "rough": {1 - 10 / n}}}' for n in rows.n]
    rows["relevance"] = np.where(rows.trial == 0, '{"age": 0.4, "$x_$": 0.6}', '{"age": 1}')
    figure = kb.plot(rows, kind="chosen")
    figure.draw_without_rendering()
    weights, relevance = (
        dict(
            zip(map(Text.get_text, a.get_yticklabels()), a.collections[0].get_array(), strict=True)
        )
        for a in figure.axes
    )
    assert list(weights) == ["rough", "plain"]
    np.testing.assert_allclose(weights["plain"], [10 / n for n in SIZES])
    np.testing.assert_allclose([relevance["age"][0], relevance["$x_$"][0]], [0.8, 0.2])


def test_a_measured_column_on_the_axis_gives_a_point_for_each_size():
    rows = benchmark()
    rows["seconds"] = (1 / rows.n + rows.trial**2).where(rows.estimator != "ard")
    figure = kb.plot(rows, x="seconds")
    for line, estimator in zip(lines(figure.axes[0]), ["tuned", "forest"], strict=True):
        medians = rows[rows.estimator == estimator].groupby("n")[["seconds", "test_mse"]].median()
        np.testing.assert_allclose(line.get_xydata(), medians)
    assert not marks(figure.axes[0]) and "no seconds: rbf, ard" in caption(figure)


def test_scores_of_intervals_get_their_own_scales_and_lines():
    scores = {"coverage": 0.8, "label_variance": 4.0}
    rows = sweep({}, columns=scores | {"test_nlpd": lambda rows: 1 - rows.n / 100})
    coverage, nlpd, nrmse = kb.plot(rows, y=["coverage", "test_nlpd", "test_nrmse"]).axes
    assert levels(coverage) == [0.9] and levels(nrmse) == [1]
    medians = rows[rows.ridge == 0].groupby("n").test_mse.median()
    np.testing.assert_allclose(lines(nrmse)[0].get_ydata(), np.sqrt(medians) / 2)
    assert nlpd.get_yscale() == "linear" and nlpd.get_ylim()[0] < -3


WORKED_ON = {
    "a dotted column": lambda rows: rows.assign(**{"rel. error": rows.test_mse / 3}),
    "the index too": lambda rows: rows.set_index("kernel", drop=False),
    "only the index": lambda rows: rows.set_index(["kernel", "n", "trial"]),
    "categories": lambda rows: rows.astype(dict.fromkeys(["n", "ridge", "data", "d"], "category")),
    "text": lambda rows: rows.astype({"n": str, "ridge": str}),
    "nullable": lambda rows: rows.convert_dtypes(),
    "arrow": lambda rows: rows.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda rows: rows.astype(object),
    "shuffled twice over": lambda rows: pd.concat([rows, rows]).sample(frac=1, random_state=0),
    "odd columns": lambda rows: pd.concat([rows, rows.n, rows.n.map(range).rename(7)], axis=1),
}


@pytest.mark.parametrize("change", WORKED_ON.values(), ids=WORKED_ON)
def test_a_table_that_was_worked_on_gives_the_same_curves(change):
    def drawn(rows):
        (axes,) = kb.plot(rows, y="test_mse").axes
        return [(line.get_label(), line.get_xydata().tolist()) for line in lines(axes)]

    rows = sweep({}, {"kernel": "poly", "kernel.degree": 3, "data.center": True}, count=2)
    assert drawn(change(rows)) == drawn(rows)


@pytest.mark.parametrize("y", ["rel. error", "ridge", "lam"])
def test_any_numeric_column_can_be_drawn(y):
    rows = sweep({"ridge": [0.5]}).assign(**{"rel. error": lambda rows: rows.test_mse / 3})
    (line,) = lines(kb.plot(rows, y=y).axes[0])
    np.testing.assert_array_equal(line.get_ydata(), rows.groupby("n")[y].median())


def test_spectra_less_their_largest_show_no_rounding():
    spectrum = {"index": range(1, 6), "eigenvalue": [1e3, 1.0, 1e-4, 1e-13, 1e-14], "n": 5}
    rows = pd.DataFrame(spectrum | {"matrix": "K", "decay_first": 1, "cutoff": 1e-12})
    rows = rows.join(record().rows.drop(columns="n").head(5).assign(ridge=0.0))
    (line,) = kb.plot(rows[rows["index"] > 2]).axes[0].lines
    assert line.get_xydata().tolist() == [[3, 1e-4]]
