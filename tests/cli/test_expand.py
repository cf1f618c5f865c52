"""Which jobs a command stands for."""

import dataclasses
import inspect
import re
import shlex

import pytest

import krbench as kb
from krbench import KrbenchError
from krbench._base.files import bundled_dir
from krbench._cli.groups import COMPONENTS, options
from krbench._cli.job import build_experiment, registry, run_job
from krbench._results import suite
from krbench._run.extras import EXTRAS


def plain(value):
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def defaults(cls):
    return {
        field.name: plain(field.default)
        for field in dataclasses.fields(cls)
        if field.init and field.default is not dataclasses.MISSING
    }


def column(jobs, group, key):
    return [job.settings[group].get(key) for job in jobs]


@pytest.mark.parametrize("group", COMPONENTS)
def test_yaml_values_equal_the_python_defaults(jobs, group):
    names = list(options(group, None))
    assert set(names) >= registry(group).keys() - {"gpytorch", "arrays"}
    for name, job in zip(names, jobs(f"{group}=glob(*)", multirun=True), strict=True):
        expected = defaults(registry(group)[name]) | {"name": name}
        assert job.settings[group] == expected


def test_top_level_values_equal_the_python_defaults(jobs):
    (job,) = jobs()
    built, default = build_experiment(job), kb.Experiment()
    assert job.settings.keys() == {field.name for field in dataclasses.fields(default)}
    assert repr(built) == repr(default)
    arguments = inspect.signature(kb.run).parameters
    for key in ("data_dir", "device", "dry_run", "solver"):
        assert job.options[key] == arguments[key].default
    assert job.options["out"] == "runs"


def test_the_help_shows_every_key_and_extra(cli):
    words = set(re.findall(r"\w+", cli("--help").out))
    classes = [kb.Experiment, *(registry(g)[name] for g in COMPONENTS for name in options(g, None))]
    assert {field.name for each in classes for field in dataclasses.fields(each)} <= words
    assert EXTRAS.keys() <= words


def test_a_key_goes_to_the_jobs_whose_component_has_it(jobs, capsys):
    found = jobs("kernel.degree=2,4", "kernel=rbf,poly", multirun=True)
    assert column(found, "kernel", "degree") == [None, 2, 4]
    assert [job.overrides for job in found[:2]] == [
        ["kernel=rbf"],
        ["kernel.degree=2", "kernel=poly"],
    ]
    assert "kernel.degree does not apply to kernel=rbf" in capsys.readouterr().err


def test_a_key_reaches_a_component_whose_yaml_leaves_it_out(jobs, write, tmp_path):
    write("kernel/short.yaml", "name: poly\n")
    found = jobs("kernel=poly,short", "kernel.degree=2", multirun=True, config_dir=tmp_path)
    assert [build_experiment(job).kernel.degree for job in found] == [2, 2]


def test_a_job_s_overrides_stand_for_that_job(jobs):
    words = ["data=file", "data.path=é a.csv,'b,c.csv'", "data.target=1e4", "n=[2,3],log:2:9:3"]
    found = jobs(*words, multirun=True)
    assert len(found) == 4
    for job in found:
        (again,) = jobs(*shlex.split(shlex.join(job.overrides)))
        assert again.settings == job.settings


def test_the_last_value_holds_and_values_may_refer_to_others(jobs):
    (job,) = jobs("seed=1", "seed=2", "data.d=7", "n=${data.d}", r"out=a\${b}")
    assert (job.settings["seed"], job.settings["n"], job.options["out"]) == (2, 7, "a${b}")


def test_whole_numbers_may_be_written_with_an_exponent(jobs):
    (job,) = jobs("n=1e2", "n_test=1e4", "data.d=1e1", "trials=1")
    (record,) = run_job(job)
    assert repr([record.settings[key] for key in ("n", "n_test", "data.d")]) == "[[100], 10000, 10]"


@pytest.fixture
def recipe(jobs, write, tmp_path):
    write(
        "experiment/study.yaml",
        """
# @package _global_
defaults:
  - override /kernel: poly
kernel:
  offset: 2
trials: 3
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      kernel.degree: 2,3
      data.d: 10,20
""".lstrip(),
    )
    return lambda *words: jobs("experiment=study", *words, config_dir=tmp_path)


def test_a_recipe_carries_its_own_sweep(recipe):
    found = recipe()
    assert column(found, "kernel", "degree") == [2, 2, 3, 3]
    assert column(found, "data", "d") == [10, 20, 10, 20]
    assert column(found, "kernel", "offset") == [2] * 4
    assert {job.settings["trials"] for job in found} == {3}


def test_an_override_replaces_a_recipe_s_value_or_list(recipe):
    found = recipe("data.d=5", "trials=1", "kernel.degree=4,5,6")
    assert column(found, "kernel", "degree") == [4, 5, 6]
    assert {(job.settings["data"]["d"], job.settings["trials"]) for job in found} == {(5, 1)}


def test_a_recipe_runs_with_another_component(recipe):
    kernels = [build_experiment(job).kernel for job in recipe("kernel=rbf")]
    assert list(map(repr, kernels)) == [repr(kb.kernels.RBF())] * 2


@pytest.mark.parametrize(
    "body", ["kernel: {lengthscal: 2}", "hydra: {sweeper: {params: {kernel.lengthscal: '1,2'}}}"]
)
def test_a_misspelling_in_a_recipe_is_refused(jobs, write, tmp_path, body):
    write("experiment/typo.yaml", f"# @package _global_\n{body}\n")
    with pytest.raises(KrbenchError, match=r"Did you mean (kernel\.)?lengthscale"):
        build_experiment(jobs("experiment=typo", config_dir=tmp_path)[0])


def test_a_user_s_file_with_a_bundled_name_never_loses_silently(jobs, write, tmp_path):
    write("kernel/rbf.yaml", "name: rbf\nlengthscale: 9\n")
    for words in (["kernel=rbf"], []):
        with pytest.raises(KrbenchError, match="kernel=my_rbf"):
            jobs(*words, config_dir=tmp_path)
    assert len(jobs("kernel=poly", config_dir=tmp_path)) == 1
    assert len(jobs("kernel=rbf", config_dir=bundled_dir())) == 1


def test_a_user_s_gpytorch_kernel_takes_overrides(jobs, write, tiny):
    folder = write(
        "é, [x]/kernel/scaled.yaml",
        """
name: gpytorch
module:
  _target_: gpytorch.kernels.ScaleKernel
  outputscale: 2
  base_kernel: {_target_: gpytorch.kernels.RBFKernel, lengthscale: 3.7}
""",
    ).parents[1]
    (job,) = jobs(
        *tiny, "trials=1", "kernel=scaled", "kernel.module.outputscale=5", config_dir=folder
    )
    (record,) = run_job(job)
    assert record.settings["kernel.module.outputscale"] == pytest.approx(5, rel=1e-14)
    assert record.settings["kernel.module.base_kernel.lengthscale"] == pytest.approx(3.7, rel=1e-14)


def test_a_user_s_config_yaml_is_not_ignored_silently(jobs, write, tmp_path, capsys):
    write("config.yaml", "trials: 9\n")
    jobs(config_dir=tmp_path)
    assert "config.yaml is not read" in capsys.readouterr().err


def test_the_suite_has_its_models_on_every_set(jobs):
    found = jobs("experiment=suite", "estimator=mean", "kernel=rbf")
    assert column(found, "data", "set") == suite.SETS
    assert column(found, "data", "name") == ["uci"] * 10 + ["table"] * 17
    assert len(jobs("experiment=suite", "estimator=mean", "kernel=rbf", "data=uci")) == 10
    assert len(jobs("experiment=suite", "estimator=mean", "kernel=rbf", "data=digits")) == 1
    found = jobs("experiment=suite", "estimator=mean", "data.set=yacht,hotel_rates")
    assert column(found, "data", "name") == ["uci", "table"]
    with pytest.raises(KrbenchError, match="Did you mean diamonds"):
        jobs("experiment=suite", "data.set=diamond")
    found = jobs("experiment=suite", "data.set=pol", f"estimator={','.join(suite.ESTIMATORS)}")
    models = zip(column(found, "kernel", "name"), column(found, "estimator", "name"), strict=True)
    assert list(models) == [(kernel.replace("none", "rbf"), name) for kernel, name in suite.MODELS]
    assert len(found) == 13
    assert build_experiment(found[0]) == kb.Experiment(
        kb.data.UCI("pol"), estimator=kb.estimators.Mean(), **suite.PROTOCOL
    )
    chosen = jobs("experiment=suite", "data.set=pol", "estimator=ard,mean", "kernel=rbf,rq")
    assert column(chosen, "kernel", "name") == ["rbf", "rq", "rbf"]


@pytest.mark.parametrize(("name", "shown"), [("sklearn", "svr"), ("mine", "mine")])
def test_a_scikit_learn_model_comes_from_yaml(jobs, write, tiny, tmp_path, name, shown):
    write("estimator/svr.yaml", f"name: {name}\nmodel: {{_target_: sklearn.svm.SVR}}\n")
    write("experiment/study.yaml", "# @package _global_\nestimator: {gamma: 0}\n")
    words = ["experiment=study", "estimator=svr", "estimator.model.C=3"]
    (job,) = jobs(*tiny, *words, config_dir=tmp_path)
    assert {record.settings["estimator"] for record in run_job(job)} == {shown}
