"""A mistake gets one message, with the remedy and no traceback."""

import subprocess
import sys

import pytest
from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins

from krbench._cli.groups import COMPONENTS, options

MISTAKES = [
    ("kernel=rbff", "Did you mean rbf?"),
    ("-m kernel=rbf,ploy", "Did you mean poly?"),
    ("kernel=null", "unknown name"),
    ("experiment=nope", "experiment=nope: unknown name"),
    ("kernal=rbf", "Did you mean kernel?"),
    ("trails=2", "Did you mean trials?"),
    ("lengthscale=2", "Did you mean kernel.lengthscale?"),
    ("kernel.lenghtscale=2", "Did you mean kernel.lengthscale?"),
    ("kernel.degree=2", "It belongs to kernel=poly"),
    ("estimator=sklearn estimator.C=2", "estimator=sklearn has no such key"),
    ("+kernel.degree=2", "has no such key"),
    ("kernel.lengthscale.x=2", "kernel.lengthscale="),
    ("ridge=-1", "ridge=-1"),
    ("ridge=0,1e-3", "'ridge=[0,1e-3]'"),
    ("kernel=rbf,poly", "add -m"),
    ("seed=range(3)", "add -m"),
    ("-m seed=range(1000000000)", "limit is 100,000 jobs"),
    ("-m seed=shuffle(range(0,1,1e-9))", "limit is 100,000 jobs"),
    ("-m seed=range(1000) data.d=range(1,1001)", "limit is 100,000 jobs"),
    ("target=price", "data.target"),
    ("solver=fast", "iterative"),
    ("n=[1,2", "n=[1,2"),
    ("n=é", "n=é"),
    ("n=${nope}", "nope"),
    ("n=${", "${"),
    ("n=???", "n: Missing"),
    ("out=", "out=runs"),
    ("out=null", "out=runs"),
    ("dry_run=maybe", "dry_run=maybe"),
    ("~ridge", "cannot be deleted"),
    ("reprot", "Did you mean report?"),
    ("--dry-run", "dry_run=true"),
    ("--config-dir", "expected one argument"),
    ("--config-dir nowhere", "no such folder"),
    ("report a b", "one folder"),
    ("report nowhere", "nowhere"),
    ("hydra/launcher=jolib", "Did you mean joblib?"),
    ("hydra/launcher=joblib hydra.launcher.jobs=2", "Did you mean n_jobs?"),
    ("hydra.launcher.n_jobs=2", "hydra/launcher=NAME"),
    ("+ridge.x=1", "unknown key"),
    ("hydra/launcher=joblib hydra.launcher.n_jobs=two", "n_jobs"),
    ("hydra/launcher=joblib hydra.launcher.n_jobs=0", "n_jobs=0"),
    ("hydra.sweeper._target_=Random", "only the basic"),
    ("hydra.sweep.dir=x", "out=DIR"),
]


def assert_one_message(done, remedy):
    assert done.status == 1
    assert remedy in done.err
    assert done.err.startswith("error: ")
    assert done.err.count("\n") == 1
    assert done.out == ""


@pytest.mark.parametrize(("command", "remedy"), MISTAKES)
def test_mistakes(cli, command, remedy):
    assert_one_message(cli(*command.split()), remedy)


def test_a_sweep_past_the_limit_is_refused_before_its_values_are_read(cli, monkeypatch):
    read = []
    monkeypatch.setattr("krbench._cli.overrides._value", lambda key, text: read.append(key))
    assert_one_message(cli("-m", "seed=range(30000)", "data.d=range(1,30000)"), "899,970,000")
    assert set(read) <= {"experiment"}


def nested(line, item):
    """Nine levels, each of which repeats the one below ten times."""
    lines = [line.format(i=i, items=item.format(i=i - 1) * 10 if i else 0) for i in range(9)]
    return "\n".join(["name: rbf", *lines])


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("name: [rbf", "mine.yaml"),
        ("- rbf", "kernel"),
        ("rbf", "name: NAME"),
        ("", "name: NAME"),
        ("name: rbff", "Did you mean rbf?"),
        ("name: rbf\nlengthscal: 2", "Did you mean lengthscale?"),
        ("defaults: [nope]", "nope"),
        (nested("k{i}: &k{i} [{items}]", "*k{i},"), "limit of 100,000 values"),
        (nested("k{i}: '{items}'", "${{.k{i}}}"), "limit of 100,000 values"),
        ("_target_: absent.Kernel", "no module absent"),
        ("_target_: Kernel", "mymodule.MyKernel"),
        ("_target_: gpytorch.kernels.RBFKernel", "name: gpytorch"),
        ("_target_: krbench.kernels.Laplac", "Laplace"),
        ("_target_: krbench.data.Digits", "kernel="),
    ],
)
def test_mistakes_in_a_user_s_yaml(cli, write, text, remedy):
    write("conf/kernel/mine.yaml", text)
    assert_one_message(cli("kernel=mine", "--config-dir", "conf"), remedy)


@pytest.mark.parametrize(
    ("launcher", "extra"), [("joblib", "joblib"), ("submitit_slurm", "submitit")]
)
def test_a_missing_launcher_names_its_extra(cli, monkeypatch, launcher, extra):
    Plugins.instance()  # finding the plugins is what registers them
    registered = ConfigStore.instance().repo["hydra"]["launcher"]
    monkeypatch.delitem(registered, f"{launcher}.yaml", raising=False)
    assert_one_message(cli(f"hydra/launcher={launcher}"), f"'.[{extra}]'")


def test_slurm_is_refused_where_there_is_none(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_one_message(cli("hydra/launcher=submitit_slurm"), "no sbatch")


def test_an_unwritable_out_is_one_message_for_a_whole_sweep(cli, write):
    write("file", "")
    assert_one_message(cli("-m", "seed=0,1", "out=file/runs"), "out=file/runs")


def test_help_lists_everything_without_heavy_imports(write):
    write("conf/kernel/mine.yaml", "name: poly\ndegree: 7\n")
    script = (
        "import sys; from krbench._cli import main; status = main(['-cd', 'conf', '--help']);"
        "sys.exit(status or list({'torch', 'seaborn', 'pandas'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    words = done.stdout.split()
    assert {"forecast", "report", "reproduce", "mine", "degree=7", "d=100"} <= set(words)
    assert {"trials=5", "'ridge=[0.0,1e-5,1e-3]'", "lengthscale=auto", "out=runs"} <= set(words)
    assert {name for group in COMPONENTS for name in options(group, None)} <= set(words)
