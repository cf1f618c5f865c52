"""Which rows are pooled, which are kept apart, and what each curve is called."""

import numpy as np
import pandas as pd
import pytest
from figures.made_up_models import benchmark
from hypothesis import given
from hypothesis import strategies as st
from results.made_up import SIZES, record, sweep, trials

import krbench as kb
from krbench._analysis.curves import data_sets
from krbench._analysis.labels import common, joined
from krbench._results.export import write_csv
from krbench._results.store import table

ONE_RIDGE = {"ridge": [0.0]}


def names(rows, x="n"):
    (data,) = data_sets(rows, (x,))
    shared = common([curve.label for curve in data.curves])
    return [joined(curve.label, shared) for curve in data.curves]


def only_curve(rows):
    (data,) = data_sets(rows)
    (curve,) = data.curves
    return curve


def test_seeds_and_trials_are_pooled_into_numpy_quantiles():
    rows = sweep(ONE_RIDGE | {"seed": 0}, ONE_RIDGE | {"seed": 1})
    points = only_curve(rows).pooled("variance", (0.1, 0.8))
    values = rows.pivot(index="n", columns=["seed", "trial"], values="variance")
    expected = np.quantile(values, [0.1, 0.5, 0.8], axis=1).T
    np.testing.assert_allclose(points[["low", "median", "high"]], expected, rtol=1e-14)
    assert set(points.trials) == {6}


@pytest.mark.parametrize(
    ("key", "values", "expected"),
    [
        ("kernel", ["poly", "rbf"], ["poly", "rbf"]),
        ("kernel.new", [10, 2], ["new=2", "new=10"]),
        ("kernel.lengthscale", [1.00001, 1.00002], ["lengthscale=1.00001", "lengthscale=1.00002"]),
        ("data.center", [False, True], ["center=false", "center=true"]),
        ("data.d", [20, 100], ["d=20", "d=100"]),
        ("n_test", [10, 20], ["n_test=10", "n_test=20"]),
        ("decomposition", ["noise", "resample"], ["decomposition=noise", "decomposition=resample"]),
    ],
)
def test_nothing_else_is_pooled_even_across_seeds(key, values, expected):
    all_settings = [ONE_RIDGE | {key: value, "seed": seed} for seed, value in enumerate(values)]
    assert names(sweep(*all_settings)) == expected


def test_a_cell_held_by_two_experiments_counts_once():
    plain = trials(5, settings=ONE_RIDGE | {"n": [10, 20]})
    extras = {"forecast_mse": 2.0, "pilot": 3000}
    curve = only_curve(
        table(plain + trials(2, settings=ONE_RIDGE | {"n": [20, 50]}, columns=extras))
    )
    assert curve.pooled("test_mse").trials.to_dict() == {10: 5, 20: 5, 50: 2}
    assert curve.pooled("forecast_mse").trials.to_dict() == {20: 2, 50: 2}


def test_experiments_that_disagree_about_a_cell_stay_apart():
    one, other = record(settings=ONE_RIDGE), record(settings=ONE_RIDGE | {"pilot": 1}, height=2)
    expected = sorted(f"experiment={each.experiment}" for each in (one, other))
    assert names(table([one, other])) == expected


def test_rows_that_nothing_tells_apart_are_refused():
    with pytest.raises(kb.KrbenchError, match="same settings, seed and trial"):
        data_sets(sweep({}).assign(ridge=0.0))


def test_a_setting_that_differs_by_rounding_is_one_setting():
    settings = [
        ONE_RIDGE | {"kernel.lengthscale": v, "seed": s} for s, v in enumerate([0.3, 0.1 + 0.2])
    ]
    assert set(only_curve(sweep(*settings)).pooled("bias").trials) == {6}


def test_no_ridge_is_one_curve_whatever_the_decay():
    rows = sweep({"ridge_decay": [0.0, 0.5]})
    assert names(rows) == ["ridge=0", "ridge=0.001, ridge_decay=0", "ridge=0.001, ridge_decay=0.5"]


def test_settings_that_follow_from_others_are_not_named():
    rbf, poly = {"kernel.lengthscale": 5.0}, {"kernel": "poly", "kernel.degree": 3}
    rows = sweep(
        rbf | {"estimator": "linearized", "estimator.gamma": 0.6},
        poly | {"estimator": "linearized", "estimator.gamma": 4.0},
        rbf | {"estimator": "interpolant"} | ONE_RIDGE,
    )
    assert names(rows) == [
        *("poly, linearized, ridge=0", "poly, linearized, ridge=0.001"),
        *("rbf, interpolant", "rbf, linearized, ridge=0", "rbf, linearized, ridge=0.001"),
    ]
    by_d = [ONE_RIDGE | {"data.d": d, "kernel.lengthscale": (d / 2) ** 0.5} for d in (20, 80)]
    assert names(sweep(*by_d)) == ["d=20", "d=80"]


def test_synthetic_settings_with_no_effect_are_not_named():
    sets = [kb.data.Synthetic(d=3), kb.data.Synthetic(d=3, decay="polynomial", rate=2)]
    sets.append(kb.data.Synthetic(d=3, decay="polynomial", rate=3))
    rows = kb.run([kb.Experiment(data, n=5, ridge=0, trials=1, n_test=5) for data in sets])
    assert names(rows) == ["decay=harmonic", *(f"decay=polynomial, rate={a}" for a in (2, 3))]


def test_an_experiment_resumed_with_its_target_spelt_otherwise_is_one_curve(tmp_path):
    pd.DataFrame({"x": np.sin(range(20)), "price": np.cos(range(20))}).to_csv(tmp_path / "t.csv")
    for target, count in (("price", 1), (-1, 3)):
        data = kb.data.File(tmp_path / "t.csv", target=target)
        rows = kb.run(kb.Experiment(data, n=4, ridge=0.1, trials=count), out=tmp_path)
    assert set(only_curve(rows).pooled("test_mse").trials) == {3}


def test_settings_changed_together_are_both_named():
    rows = sweep(
        {"data.d": 20, "data.noise": 0.5, "ridge": [0.0]},
        {"data.d": 80, "data.noise": 1.0, "ridge": [0.1]},
    )
    assert names(rows) == ["d=20, noise=0.5, ridge=0", "d=80, noise=1, ridge=0.1"]


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "kernel": st.sampled_from(["rbf", "exp"]),
                "kernel.scale": st.sampled_from([None, 1.0, 2.0]),
                "kernel.lengthscale": st.sampled_from([None, 1.0, 2.0]),
                "data.scale": st.sampled_from([None, 1.0, 2.0]),
            }
        ),
        min_size=1,
        max_size=5,
        unique_by=lambda settings: frozenset(settings.items()),
    )
)
def test_every_experiment_has_a_curve_with_a_name_of_its_own(all_settings):
    rows = sweep(*(settings | ONE_RIDGE for settings in all_settings), count=1)
    assert len(set(names(rows))) == len(all_settings)


def real(digest, **settings):
    keys = {f"data.{key}": value for key, value in settings.items()}
    return record(settings=ONE_RIDGE | {"data": "mnist"} | keys, data_digest=digest)


@pytest.mark.parametrize(
    ("records", "titles"),
    [
        ([real("a"), record()], ["mnist", "synthetic"]),
        ([real("a"), real("b")], ["mnist, data_digest=a", "mnist, data_digest=b"]),
        ([real("a"), real("b", classes="[3,7]")], ["mnist", "mnist, classes=[3,7]"]),
        ([real("a", path="p/x"), real("b", path="p/y")], ["mnist, path=x", "mnist, path=y"]),
        ([real("a", path="p/x"), real("a", path="q/x")], ["mnist, path=x"]),
        ([real("a", header="auto"), real("a", header=True)], ["mnist"]),
        ([real("a", classes="all")], ["mnist"]),
        ([real("a", set="pol"), real("b", set="bike")], ["bike", "pol"]),
        ([real("a", path="p/x", label="houses"), real("a", path="q/x")], ["houses"]),
        ([real("a", scale="range", label="x"), real("a", scale="none", label="y")], ["x", "y"]),
        ([real("a", label="x"), real("b", label="x")], ["x, data_digest=a", "x, data_digest=b"]),
        ([real("a", scale="range"), real("a", scale="standard")], ["mnist"]),
    ],
)
def test_data_sets_are_told_apart_by_content_and_task(records, titles):
    assert [data.title for data in data_sets(table(records))] == titles


def test_a_setting_that_follows_the_axis_does_not_break_the_curve():
    cell = ONE_RIDGE | {"n": [10]}
    automatic = [cell | {"data.d": d, "kernel.lengthscale": d**0.5} for d in (20, 40, 80)]
    fixed = [cell | {"data.d": d, "kernel.lengthscale": 1.0} for d in (20, 40, 80)]
    for x in ("d", "data.d"):
        (data,) = data_sets(sweep(*automatic, *fixed), (x,))
        assert [list(curve.pooled("bias").index) for curve in data.curves] == [[20, 40, 80]] * 2
        assert data.remarks == [f"Here kernel.lengthscale changes with {x}."]


def test_a_kernel_on_the_axis_takes_its_settings_along():
    cell = ONE_RIDGE | {"n": [10]}
    rows = sweep(cell | {"kernel.lengthscale": 5.0}, cell | {"kernel": "poly", "kernel.degree": 3})
    assert names(rows, "kernel") == [""]


def test_a_table_read_from_csv_gives_the_same_curves(tmp_path):
    forecast = {"forecast_mse": 2.0, "forecast_extrapolated": lambda rows: rows.n > 100}
    poly = trials(settings={"kernel": "poly", "kernel.degree": 3}, columns=forecast)
    rows = table(poly + trials(settings={"data.center": True}))
    write_csv(rows, tmp_path / "results.csv")
    back = pd.read_csv(tmp_path / "results.csv")
    assert names(back) == names(rows)
    curve = data_sets(back)[0].curves[0]
    assert list(curve.extrapolated(pd.Index(SIZES))) == [n > 100 for n in SIZES]


def test_baselines_and_tuned_models_are_named_by_what_they_are():
    fixed = {"data": "uci", "data.set": "pol", "kernel.lengthscale": 4.7, "ridge": [0.1]}
    rows = pd.concat([benchmark(), sweep(fixed, data_digest="pol")])
    rows = rows.assign(test_fold=rows.trial, seconds=rows.test_mse, chosen_lengthscale=rows.n)
    (data,) = data_sets(rows)
    expected = ["rbf, ard", "rbf, tuned", "rbf, krr, ridge=0.1", "forest"]
    assert (data.title, [curve.name for curve in data.curves]) == ("pol", expected)
    assert set(rows.iloc[data.curves[-1].positions].estimator) == {"forest"}


def test_a_name_means_one_model_in_every_data_set():
    def model(name, **settings):
        keys = {f"kernel.{key}": value for key, value in settings.items()}
        return record(settings=ONE_RIDGE | {"data": name, "data.scale": name} | keys)

    records = [model("a", lengthscale=1.0), model("b", lengthscale=2.0), model("c", norm=1)]
    a, b, c = (data.curves[0] for data in data_sets(table(records)))
    assert a.name == b.name == "rbf, norm=2, krr, ridge=0" and c.name == "rbf, norm=1, krr, ridge=0"


def test_a_setting_that_another_kernel_has_no_use_for_is_not_named():
    tuned = ONE_RIDGE | {"estimator": "tuned"}
    rows = sweep(tuned | {"estimator.lengthscales": "[1,2]"}, tuned | {"kernel": "linear"})
    assert names(rows) == ["linear", "rbf"]


def test_a_good_copy_of_a_cell_is_preferred_to_a_doubtful_one():
    good = record(settings=ONE_RIDGE, columns={"imprecise": False})
    for doubt in ({"status": "unconverged"}, {"imprecise": True}):
        other = record(settings=ONE_RIDGE | {"pilot": 1}, height=2, columns=doubt)
        curve = only_curve(pd.concat([other.rows, good.rows]))
        assert list(curve.rows.test_mse) == list(good.rows.test_mse)
        assert not curve.rows[["left_out", "imprecise"]].any(axis=None)


def test_a_name_holds_auto_and_not_its_value():
    def on(name, lengthscale, automatic):
        settings = ONE_RIDGE | {"data": name, "kernel.lengthscale": lengthscale}
        return record(settings=settings, columns={"automatic": automatic})

    auto = '{"kernel.lengthscale":"auto"}'
    records = [on("a", 1.2, auto), on("a", 3.0, "{}"), on("b", 1.4, auto), on("b", 3.0, "{}")]
    found = [
        [c.name for c in data.curves] for data in data_sets(table([*records, on("c", 5.0, "{}")]))
    ]
    three, auto, five = (f"rbf, lengthscale={each}, krr, ridge=0" for each in (3, "auto", 5))
    assert found == [[three, auto], [three, auto], [five]]


def test_an_interpolant_under_two_names_counts_once(capsys):
    alone = {"estimator": "interpolant", "kernel": "poly"} | ONE_RIDGE
    rows = sweep({}, {"estimator": "interpolant"} | ONE_RIDGE, {"estimator": "truncated"}, alone)
    assert names(rows) == [
        *("poly, interpolant", "rbf, krr, ridge=0"),
        *("rbf, krr, ridge=0.001", "rbf, truncated, ridge=0.001"),
    ]
    result = kb.compare(rows, reference="rbf, interpolant").set_index("model")
    assert len(result) == 4 and result.verdict["rbf, krr, ridge=0"] == "reference"
    assert "interpolant is the same model as krr" in capsys.readouterr().err


def test_a_corrected_file_is_one_data_set(tmp_path, capsys):
    frame = pd.DataFrame({"x": np.sin(range(20)), "price": np.cos(range(20))})
    for first in (9.0, 1.0):
        frame.assign(price=[first, *frame.price[1:]]).to_csv(tmp_path / "t.csv", index=False)
        data = kb.data.File(tmp_path / "t.csv", target="price")
        newer = kb.run(kb.Experiment(data, n=4, ridge=[0.1, 1], trials=2), out=tmp_path)
    rows = kb.load(tmp_path)
    pd.testing.assert_frame_equal(kb.ranks(rows), kb.ranks(newer))
    assert "4 older rows" in capsys.readouterr().err
    assert len(kb.compare(rows.dropna(subset="replaced_by"))) == 2
