"""Grids, ids, resuming, refusals and devices."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plain
import pytest
import torch
from pytest import approx

import krbench as kb
from krbench._base import memory

SMALL = kb.Experiment(kb.data.Synthetic(d=5), n=[5, 20], n_test=20, trials=2)


def identify(**changes):
    return kb.run(replace(SMALL, **changes)).experiment[0]


@pytest.mark.parametrize(
    ("n", "expected"),
    [
        (1e1, [10]),
        (np.array([9, 3, 3]), [3, 9]),
        ("log:2:32:5", [2, 4, 8, 16, 32]),
        ("lin:10:all:3", [10, 25, 40]),
        ([7, "all"], [7, 40]),
        (np.logspace(0.5, 1.5, 3), [3, 10, 32]),
        (["d", "2.4d"], [3, 7]),
        ("log:0.1d:9d:4", [1, 3, 9, 27]),
    ],
)
def test_sizes(n, expected):
    assert list(plain.run(plain.rows(40, 3), n=n).n) == expected


def test_auto_sizes_hold_d_and_respect_the_pool():
    sizes = plain.run(plain.rows(300, 37), "linear", n="auto").n
    assert (sizes.min(), sizes.max(), len(sizes)) == (10, 300, 26)
    assert 37 in set(sizes)


def test_auto_may_stand_in_a_list():
    assert plain.run(plain.rows(1200, 3), "linear", n=["auto", 1100]).n.tolist()[-2:] == [
        1000,
        1100,
    ]


@pytest.mark.parametrize(("n", "kept"), [([10, 40, 41], [10, 40]), (99, [40])])
def test_sizes_can_be_cut_to_the_pool(n, kept):
    assert list(plain.run(plain.rows(40, 3), n=n, cut_to_pool=True).n) == kept


def test_unshuffled_training_sets_get_a_warning(capsys):
    for decomposition, warned in (("none", False), ("resample", True)):
        plain.run(plain.rows(40, 3), n=10, decomposition=decomposition)
        assert ("unlike each other" in capsys.readouterr().err) == warned


def test_a_forecast_says_which_settings_it_drops(capsys):
    kb.forecast(replace(SMALL, extras=["dof"], spectrum=9, pilot=50))
    assert "leaves out dof, spectrum" in capsys.readouterr().err


def test_imprecise_rows_get_one_warning(capsys):
    x, y = np.repeat([0.0, 1, 2], 2)[:, None], np.array([1.0, -1, 2, 0, 0, 3])
    plain.run((x, y, x + 0.5, y), ridge=[1e-14, 1e-15], trials=2)
    assert capsys.readouterr().err.count("`imprecise`") == 1


def test_a_ridge_grid_holds_round_numbers():
    assert list(plain.run(plain.rows(5, 2), ridge=[0, "log:1e-6:1e-4:3"]).ridge) == [
        0,
        1e-6,
        1e-5,
        1e-4,
    ]


def test_a_cell_does_not_depend_on_its_grid():
    alone = kb.run(replace(SMALL, n=20, ridge=1e-3))
    among = kb.run(replace(SMALL, n="lin:5:50:10", ridge="log:1e-6:1:25", trials=3))
    among = among[(among.n == 20) & (among.ridge == 1e-3) & (among.trial < 2)]
    columns = ["test_mse", "train_mse", "bias", "variance"]
    assert among[columns].to_numpy() == approx(alone[columns].to_numpy(), rel=1e-9)


def test_the_id_hashes_what_changes_a_number():
    changes = [
        {},
        {"seed": 1},
        {"n": [5, 21]},
        {"ridge": 1},
        {"ridge_decay": 1},
        {"n_test": 21},
        {"decomposition": "none"},
        {"extras": ["dof"]},
        {"kernel": kb.kernels.RBF(2)},
        {"data": kb.data.Synthetic(d=5, noise=0.5)},
        {"estimator": kb.estimators.Nystrom(3)},
        {"estimator": kb.estimators.Nystrom(4)},
    ]
    assert len({identify(**change) for change in changes}) == len(changes)
    assert identify() == identify(trials=1, n=[20.0, 5], resamples=9, decomposition="noise")
    interpolant = kb.estimators.Interpolant()
    assert identify(estimator=interpolant) == identify(estimator=interpolant, ridge=3)


def test_more_trials_add_to_a_stored_run(tmp_path, computed):
    kb.run(SMALL, out=tmp_path)
    resumed = kb.run(replace(SMALL, trials=3), out=tmp_path)
    assert computed == [0, 1, 2]
    pd.testing.assert_frame_equal(resumed, kb.run(replace(SMALL, trials=3)), check_exact=True)
    pd.testing.assert_frame_equal(resumed, kb.load(tmp_path), check_exact=True)


def test_changed_data_is_not_resumed(tmp_path):
    x, y, x_test, y_test = plain.rows(20, 3)
    data = kb.data.Arrays(x, y, x_test, y_test)
    before = plain.run(data, out=tmp_path)
    y[0] += 1
    assert plain.run(data, out=tmp_path).test_mse[0] != before.test_mse[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ridge": -1}, "ridge=-1: .*at least 0"),
        ({"ridge": [0, float("nan")]}, "ridge=nan"),
        ({"ridge": "log:0:1:5"}, "ends above 0"),
        ({"ridge": []}, "from 1 to"),
        ({"ridge_decay": 1e4}, "ridge_decay=.*nearer 0"),
        ({"n": 2.5}, "n=2.5: .*whole"),
        ({"n": "log:10:20"}, "FIRST:LAST:COUNT"),
        ({"n": "lin:1:5:1000000000"}, "count from 1"),
        ({"n": range(1, 10**12)}, "from 1 to"),
        ({"n": "all"}, "drawn as needed"),
        ({"n_test": "all"}, "drawn as needed"),
        ({"n_test": 10**12}, "memory"),
        ({"trials": 10**6}, "limit is 100,000"),
        ({"resamples": 10**6}, "limit is 1,000"),
        ({"trials": 10**5, "n": "lin:1:999:999", "ridge": "log:1:9:30"}, "the table needs"),
        ({"n": "-2d"}, "at least 1"),
        ({"n": "xd"}, "a multiple of d"),
        ({"estimator": kb.estimators.RandomFeatures(10**6), "n": 10**6, "ridge": 1}, "memory"),
        ({"n": 5000, "data": kb.data.Digits()}, r"n=5000: .*1,43\d training rows"),
        ({"extras": ["loo"]}, "loo_mse"),
        ({"kernel": "rbf"}, "kb.kernels.RBF"),
        ({"trails": 3}, "Did you mean trials"),
        ({"kernel": kb.kernels.Linear(), "estimator": kb.estimators.RandomFeatures()}, "Fourier"),
    ],
)
def test_mistakes_are_refused_before_any_work(changes, message, computed):
    with pytest.raises(kb.KrbenchError, match=message):
        kb.run([SMALL, replace(SMALL, **changes)])
    assert not computed


def test_an_unwritable_out_is_refused_before_any_work(tmp_path, computed):
    (tmp_path / "file").touch()
    with pytest.raises(kb.KrbenchError, match="out="):
        kb.run(SMALL, out=tmp_path / "file" / "runs")
    assert not computed


def test_dry_run_prints_the_plan_and_does_nothing(tmp_path, computed, capsys):
    table = kb.run(replace(SMALL, n=[500, 3000]), out=tmp_path / "runs", dry_run=True)
    printed = capsys.readouterr().out
    assert all(word in printed for word in ("prefix", "cholesky", "GB", "time"))
    assert table.empty and not computed and not (tmp_path / "runs").exists()


def test_the_estimate_counts_the_rows_that_are_held_and_drawn(monkeypatch, capsys):
    small = replace(SMALL, estimator=kb.estimators.Mean(), decomposition="none")
    rows = np.random.default_rng(0).random((25_000, 100))
    kb.run(replace(small, data=kb.data.Arrays(rows, rows[:, 0] ** 2)), dry_run=True)
    assert "memory: about 0.02" in capsys.readouterr().out
    # The rows take 0.4 GB, and twice that while they are drawn.
    monkeypatch.setattr("krbench._base.device.available_bytes", lambda: 6 * 10**8)
    with pytest.raises(kb.KrbenchError, match="would fit"):
        kb.run(replace(small, data=kb.data.Synthetic(d=100), n=500_000), dry_run=True)


def test_short_memory_changes_the_route_and_not_the_answer(monkeypatch):
    data, settings = plain.rows(600, 20), {"ridge": "log:1e-4:1:40", "extras": ["dof"]}
    roomy = plain.run(data, **settings)
    monkeypatch.setattr("krbench._base.device.available_bytes", lambda: 5 * 10**6)
    tight = plain.run(data, **settings)
    assert (set(roomy.route), set(tight.route)) == ({"path"}, {"cholesky"})
    assert tight.test_mse.to_numpy() == approx(roomy.test_mse.to_numpy(), rel=1e-9)
    data[0][1] = data[0][0]
    with pytest.raises(kb.KrbenchError, match=r"singular.*eigendecomposition needs"):
        plain.run(data)


@pytest.mark.parametrize(
    ("own", "files"),
    [
        (
            "0::/a/b",
            {"a/memory.max": "3000", "a/memory.stat": "anon 1000\nfile 9", "a/b/memory.max": "max"},
        ),
        (
            "4:memory:/c",
            {"memory/memory.limit_in_bytes": "2500", "memory/memory.stat": "total_rss 500"},
        ),
    ],
)
def test_container_limits(own, files, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory.available_bytes() == 2000


@pytest.mark.parametrize("name", ["SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"])
def test_slurm_limits(name, monkeypatch):
    monkeypatch.setenv(name, "1000")
    with pytest.raises(kb.KrbenchError, match="memory"):
        kb.run(replace(SMALL, n=20_000))


def every_route():
    base = replace(SMALL, data=kb.data.Synthetic(d=20), n=[10, 250], trials=1)
    many = replace(base, ridge="log:1e-4:1:30")
    return [
        base,
        many,
        replace(many, decomposition="none"),
        replace(base, data=kb.data.Digits(), decomposition="resample", resamples=2),
        replace(base, data=kb.data.Digits(), decomposition="none", extras=["loo_mse", "dof"]),
        replace(base, n="lin:10:250:9", kernel=kb.kernels.NTK(), extras=["loo_mse"]),
        replace(base, estimator=kb.estimators.Linearized(), extras=["loo_mse"]),
        replace(base, estimator=kb.estimators.Nystrom(30), kernel=kb.kernels.Laplace("median")),
        replace(base, estimator=kb.estimators.RandomFeatures(30)),
    ]


def test_no_tensor_falls_back_on_the_default_device():
    """One that did would sit on the CPU in a GPU run. Here it would hold no data."""
    expected = kb.run(every_route())
    assert set(expected.route) >= {"prefix", "batch", "path", "features"}
    with torch.device("meta"):
        pd.testing.assert_frame_equal(kb.run(every_route()), expected)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gives_the_same_table():
    on_gpu, on_cpu = kb.run(every_route(), device="cuda"), kb.run(every_route())
    pd.testing.assert_frame_equal(on_gpu, on_cpu, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "mps"])
def test_a_missing_device_is_refused(device):
    with pytest.raises(kb.KrbenchError, match=f"device={device}: .*cpu"):
        kb.run(SMALL, device=device)
