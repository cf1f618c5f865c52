import sys
from types import SimpleNamespace

import pandas as pd
import pytest

from krbench._cli import main
from krbench._cli.expand import expand


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def tiny():
    return ["data.d=5", "n=[4,12]", "ridge=[0,0.01]", "n_test=20", "trials=2"]


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*words):
        status = main(words)
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def jobs():
    """The jobs of a command, without running them."""
    return lambda *words, multirun=False, config_dir=None: expand(words, multirun, config_dir).jobs


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")
        return file

    return write_file


@pytest.fixture
def results():
    return lambda out="runs": pd.read_csv(f"{out}/results.csv")


@pytest.fixture
def trapped_kernel(write):
    """Overrides for a user's kernel that springs its `trap` while the file `set` exists."""
    write("set", "")
    write("mine/kernel/trapped.yaml", "_target_: traps.Trapped\n")
    write(
        "mine/traps.py",
        """
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import torch

import krbench as kb
from krbench._base.memory import available_bytes


@dataclass(frozen=True)
class Trapped(kb.kernels.Radial):
    trap: str = "none"

    def profile(self, t):
        if Path("set").exists():
            spring(self.trap)
        return torch.exp(-t)


def spring(trap):
    if trap == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if trap == "bug":
        raise ZeroDivisionError("a bug")
    if trap == "full" and not Path("was full").exists():
        Path("was full").touch()
        raise torch.OutOfMemoryError("CUDA out of memory.")
    if trap == "interrupt":
        signal.raise_signal(signal.SIGINT)
    if trap.startswith("look"):
        Path(trap).write_text(f"{torch.get_num_threads()} {available_bytes()}")
""",
    )
    yield ["--config-dir", "mine", "kernel=trapped"]
    sys.modules.pop("traps", None)
