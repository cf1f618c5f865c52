"""The default figure of a sweep: what goes in which panel, and in which colour."""

import numpy as np
import pandas as pd
from figures.made_up_models import benchmark, caption, legend, levels, lines
from results.made_up import sweep

import krbench as kb

SUITE = [
    *((kernel, "tuned") for kernel in ("rbf", "laplace", "matern")),
    ("matern", "ard"),
    *(("none", name) for name in ("mean", "ridge_cv", "forest", "boosting", "blend", "catboost")),
]


def colours(rows):
    return {line.get_label(): line.get_color() for line in lines(kb.plot(rows).axes[0], None)}


def test_kernels_and_estimators_meet_in_a_panel_for_each_ridge_beside_a_ranking():
    models = [(k, e) for k in ("rbf", "laplace", "poly") for e in ("krr", "linearized")]
    rows = pd.concat(
        sweep({"data": data, "kernel": k, "estimator": e}, height=height, count=2)
        for data, heights in (("a", range(1, 7)), ("b", range(6, 0, -1)))
        for height, (k, e) in zip(heights, models, strict=True)
    )
    figure = kb.plot(rows.assign(label_variance=3.0))
    looks = set()
    for part, winner in zip(figure.subfigs, ["rbf, krr", "poly, linearized"], strict=True):
        *panels, ranking = part.axes
        assert [axes.get_title() for axes in panels] == ["ridge=0", "ridge=0.001"]
        assert len({axes.get_ylim() for axes in panels}) == 1
        assert all(levels(axes) == [3] and len(lines(axes, None)) == 6 for axes in panels)
        assert ranking.texts[0].get_text() == f"★ {winner}, ridge=0.001"
        for line in (line for axes in panels for line in lines(axes, None)):
            looks.add((*line.get_label().split(", ")[:2], line.get_color(), line.get_linestyle()))
    assert len(looks) == 6
    assert len({(kernel, colour) for kernel, _, colour, _ in looks}) == 3
    assert len({(estimator, dashes) for _, estimator, _, dashes in looks}) == 2
    assert len(legend(figure)) == 8 and "picked with the test rows" in caption(figure)


def test_a_model_without_the_setting_is_in_every_panel():
    rows = sweep(*({"kernel": k, "ridge": [0.1, 0.2, 0.3]} for k in "abc"), count=1)
    rows = pd.concat([rows, benchmark(models=[("none", "forest")]).assign(data="synthetic")])
    figure = kb.plot(rows.drop(columns=["data.set", "data_digest"]), y="test_mse")
    assert [lines(axes)[-1].get_label() for axes in figure.axes[:3]] == ["forest"] * 3


def test_a_long_grid_of_ridges_is_shaded_with_a_panel_for_each_kernel():
    ridges = list(np.logspace(-6, -1, 14))
    rows = sweep(*({"kernel": k, "ridge": ridges} for k in ("rbf", "poly")), count=1)
    poly, rbf, _ = kb.plot(rows, y="test_mse").axes
    assert (poly.get_title(), len(lines(poly))) == ("poly, krr", 14)
    assert [line.get_color() for line in lines(poly)] == [line.get_color() for line in lines(rbf)]


def test_models_that_met_other_data_are_not_ranked():
    cells = ({"kernel": k, "data.noise": noise} for k in "abc" for noise in (0.1, 1.0))
    figure = kb.plot(sweep(*cells, count=1), y="test_mse")
    assert not any("the best" in axes.get_title() for axes in figure.axes)


def test_a_built_in_model_keeps_its_colour_and_the_worst_of_many_fade():
    rows = benchmark(models=[*SUITE, ("none", "a model of mine"), ("rbf", "nystrom")])
    every = colours(rows)
    assert len(set(every.values())) == 12
    for some in (["forest", "mean"], ["tuned", "boosting"], ["ard"]):
        assert colours(rows[rows.estimator.isin(some)]).items() <= every.items()
    bold = {line.get_label() for line in lines(kb.plot(rows).axes[0]) if line.get_alpha() is None}
    assert bold == {", ".join(model).removeprefix("none, ") for model in SUITE[:6]}


def test_three_data_sets_fill_one_row_of_a_page():
    figure = kb.plot(sweep(*({"data": name} for name in "abc"), count=2), width=6.75)
    assert [axes.get_gridspec().get_geometry() for axes in figure.axes] == [(1, 3)] * 3
    assert figure.get_figheight() < 3.5 and legend(figure)[:2] == ["ridge=0", "ridge=0.001"]
