"""Sweeps on a real Slurm of one node, which has no accounting and takes arrays of three jobs."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

import krbench as kb

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["sbatch", "slurmctld", "slurmd", "munged"])) or os.getuid() != 0,
    reason="needs root, and Debian's slurm-client, slurmctld, slurmd and munge",
)

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=2
MaxArraySize=3
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes={host} Default=YES State=UP
"""
# It asks Slurm to signal its own job in the middle of a fit, and swallows whatever that raises.
MODEL = """
import os, subprocess, time
from sklearn.dummy import DummyRegressor

class Signalled(DummyRegressor):
    def __init__(self, signal):
        super().__init__()
        self.signal = signal

    def fit(self, x, y):
        if self.signal.isupper():
            try:
                whole = ["--full"] * (self.signal == "KILL")
                subprocess.run(["scancel", *whole, "-s", self.signal, os.environ["SLURM_JOB_ID"]])
                time.sleep(60)
            except Exception:
                pass
        return super().fit(x, y)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def cluster(monkeypatch):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for a socket
        host, ports = socket.gethostname().partition(".")[0], [free_port(), free_port()]
        (folder / "slurm.conf").write_text(CONFIG.format(host=host, ports=ports, folder=folder))
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        (folder / "munge.key-file").touch(0o600)
        (folder / "munge.key-file").write_bytes(os.urandom(64))
        places = ("socket", "key-file", "pid-file", "seed-file")
        munge = ["munged", "-F", "--force", *(f"--{each}={folder}/munge.{each}" for each in places)]
        for command in (munge, ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemon = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(daemon.terminate)
            wait_until((folder / "munge.socket").exists)
        wait_until(lambda: subprocess.getoutput("sinfo -h -o %t") == "idle")
        yield ["hydra/launcher=submitit_slurm", "hydra.launcher.mem_gb=3"]
        wait_until(lambda: not subprocess.getoutput("squeue -h"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_a_sweep_past_the_array_limit_with_a_killed_job_and_one_out_of_time(
    cli, cluster, write, results
):
    write("models.py", MODEL)
    write("mine/estimator/own.yaml", "name: sklearn\nmodel: {_target_: models.Signalled}\n")
    words = ["-m", "-cd", "mine", "estimator=own", "n=8", "trials=1", "decomposition=none"]
    words += [*cluster, "estimator.model.signal=KILL,a,USR2,b", "hydra.launcher.timeout_min=9"]
    refused = cli(*words, "hydra.launcher.partition=closed")
    assert "Slurm refused the jobs" in refused.err

    done = cli(*words)
    assert done.status == 1
    killed, late = done.err.partition("2 of 4 jobs failed")[2].split("signal=USR2")
    assert "signal=KILL" in killed and "was killed" in killed
    assert "ran out of time" in late
    assert "sacct" not in done.err
    for table in (results(), kb.load("runs")):
        assert sorted(table["estimator.model"]) == [f"Signalled(signal='{x}')" for x in "ab"]
        assert set(table.status) == {"ok"}
