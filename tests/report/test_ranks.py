import numpy as np
import pytest
from report.by_hand import made, on, stacked
from scipy import stats

import krbench as kb


def sets(errors, names="abc", sizes=(100,), **columns):
    """`errors` has a row for each data set, and an entry for each model."""
    return stacked(
        *(
            made(dict(zip(names, row, strict=False)), sizes, on(f"set{number:02}"), **columns)
            for number, row in enumerate(errors)
        )
    )


def by_model(table, **arguments):
    return kb.ranks(table, **arguments).set_index("model")


RNG = np.random.default_rng(0)
ERRORS = np.exp(RNG.normal(0, 3, (15, 1)) + RNG.normal([0, 0.1, 1], 0.3, (15, 3)))


def test_ranks_count_only_the_sets_that_have_every_model(capsys):
    table = sets([[[1, 3], [2, 1], [4, 2]], [[800, 1], [100, 2], [100, np.nan]]], sizes=[10, 20])
    result = kb.ranks(table).sort_values(["n", "model"])
    assert list(result["rank"]) == [2, 1.75, 2.25, 3, 1, 2]
    assert list(result.ratio) == pytest.approx([8**0.5, 2**0.5, 2, 3, 1, 2])
    assert list(result.sets) == [2, 2, 2, 1, 1, 1]
    said = capsys.readouterr().err
    assert "not run there: set01 at n = 20" in said and "too few for a test" in said
    assert result.p_value.isna().all() and set(result.verdict) == {"best", "untested"}
    apart = sets(np.ones((2, 3))).query("experiment not in ('aset00', 'cset01')")
    with pytest.raises(kb.KrbenchError, match="No data set has every model"):
        kb.ranks(apart)


@pytest.mark.parametrize("reference", [None, "c"])
def test_the_test_is_scipys_with_holms_correction(reference):
    result = by_model(sets(ERRORS), reference=reference)
    base = "abc".index(reference or result.index[0])
    logs = {
        name: np.log(ERRORS[:, i] / ERRORS[:, base]) for i, name in enumerate("abc") if i != base
    }
    low, high = sorted(logs, key=lambda name: stats.wilcoxon(logs[name]).pvalue)
    first = 2 * stats.wilcoxon(logs[low]).pvalue
    expected = [first, max(first, stats.wilcoxon(logs[high]).pvalue)]
    assert list(result.p_value[[low, high]]) == pytest.approx(expected)
    assert [result.wins[name] for name in logs] == [np.mean(each < 0) for each in logs.values()]
    assert result.verdict[low] == ("better" if reference else "worse")
    assert result.ratio["c"] == pytest.approx(stats.gmean(ERRORS[:, 2] / ERRORS.min(1)))


def test_models_that_share_the_best_rank_are_both_best():
    assert list(kb.ranks(sets([[1, 2, 3], [2, 1, 3]])).verdict) == ["best", "best", "untested"]


def test_sets_that_all_agree_leave_room_for_others_that_do_not():
    best = kb.ranks(sets([[1, 2, 3]] * 6)).iloc[0]
    share = stats.binomtest(0, 6, alternative="less").proportion_ci().high
    assert [best.rank_low, best.rank_high] == pytest.approx([1, 1 + share])
    assert [best.ratio_low, best.ratio_high] == pytest.approx([1, 2**share])


def test_a_model_is_last_where_it_failed():
    table = sets([[1, 2, 3]] * 4)
    table.loc[(table.estimator == "a") & (table["data.set"] != "set00"), "status"] = "failed"
    result = by_model(table)
    assert result["rank"].to_dict() == {"b": 1.25, "c": 2.25, "a": 2.5}
    assert list(result.loc["a", ["sets", "failed", "ratio", "wins"]]) == [4, 3, np.inf, 0.25]


def test_a_model_that_always_fails_is_told_apart():
    table = sets(ERRORS)
    row = by_model(table.assign(status=np.where(table.estimator == "a", "failed", "ok"))).loc["a"]
    assert (row["rank"], row.verdict) == (3, "worse")


def test_a_size_at_which_a_model_was_never_run_goes_without_it(capsys):
    table = sets(ERRORS[:, :, None] * [1, 1], sizes=[10, 20]).query("estimator != 'a' or n == 10")
    result = kb.ranks(table, reference="a").query("n == 20")
    assert list(result.model) == ["b", "c"] and set(result.sets) == {15}
    assert set(result.verdict) == {"untested"} and "a at n = 20" in capsys.readouterr().err


def test_scores_of_intervals_are_ranked_among_the_models_that_give_them():
    shares = np.array([0.99, 0.88, np.nan]) + np.linspace(0, 0.01, 8)[:, None]
    result = by_model(sets(shares, y="coverage", test_mse=1.0), metric="coverage")
    assert result["rank"].to_dict() == {"b": 1, "a": 2} and result.ratio.isna().all()
    densities = np.log(ERRORS[:, :2])
    result = by_model(sets(densities, y="test_nlpd"), metric="test_nlpd")
    assert result.p_value.max() == pytest.approx(stats.wilcoxon(*densities.T).pvalue)
