"""Compute the rows that the package ships for the suite, as far as its file lacks them.

    python benchmarks/leaderboard.py
    python benchmarks/leaderboard.py --models blend,ard --sets pol,ames --sizes 30,100
    python benchmarks/leaderboard.py --list                  what is left, in the order of the work
    python benchmarks/leaderboard.py --forget --models blend   after a change to that model

It runs on one thread, from cheap to dear, and saves after each model, set and size. Start it once
for each free core: the processes share the work. Times mean little unless the machine is quiet.
"""

import argparse
import io
import json
import logging
import os
import platform
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import pandas as pd
import pyarrow.parquet as pq
import torch
from filelock import FileLock, Timeout

from krbench._base.files import write_whole
from krbench._base.notes import log
from krbench._cli.expand import expand
from krbench._cli.job import Failure, run_job
from krbench._results import store, suite
from krbench._results.frames import combine, to_arrow
from krbench._results.identity import REVISION
from krbench._run.measuring import Measuring

LOCKS = Path(tempfile.gettempdir()) / "krbench-leaderboard"
FITTED = set()
# Rough seconds of a fit at each of the suite's sizes. They only order the work.
SECONDS = {
    "mean": (0, 0, 0, 0, 0),
    "ridge_cv": (0.01, 0.01, 0.01, 0.02, 0.05),
    "boosting": (0.1, 0.2, 0.3, 0.3, 0.5),
    "forest": (0.2, 0.3, 0.5, 0.9, 3),
    "tuned": (0.1, 0.2, 0.35, 1.4, 25),
    "ard": (0.1, 0.1, 0.4, 1.6, 15),
    "blend": (0.1, 0.15, 0.4, 2.1, 15),
    "catboost": (0.4, 0.7, 0.9, 1.5, 1.9),
    "lightgbm": (0.25, 0.65, 1.6, 7, 8.5),
    "xrfm": (3, 4, 8, 51, 130),
    "realmlp": (5, 8, 18, 55, 130),
}


class Cell(NamedTuple):
    """One model's trials on one set at one size."""

    kernel: str
    estimator: str
    set: str
    n: int


def processor():
    """With its family, since virtual machines give one name to several generations."""
    with suppress(OSError):
        text = Path("/proc/cpuinfo").read_text()
        if found := re.search(r"cpu family\s*: (\d+)\n.*\nmodel name\s*: (.*)", text):
            return f"{found[2]}, family {found[1]}"
    return platform.processor() or platform.machine()


def shipped():
    """Rows of another revision of the numerics count as missing."""
    if not suite.FILE.exists():
        return pd.DataFrame(columns=["kernel", "estimator", "data.set", "n", "trial", "pool_rows"])
    return suite.reference().query(f"revision == {REVISION}")


def save(keep, *new):
    with FileLock(LOCKS / "file"):
        old = shipped()
        table = combine([to_arrow(part) for part in (old[keep(old)], *new) if len(part)], "risk")
        table = table.sort_values(["data.set", "estimator", "kernel", "n", "trial"])
        content = io.BytesIO()
        pq.write_table(to_arrow(table), content, compression="zstd")
        write_whole(suite.FILE, content.getvalue())


def rows_of(kernel, estimator, name, sizes):
    """As the command line gives them, or None if the job failed."""
    words = ["experiment=suite", f"data.set={name}", f"estimator={estimator}"]
    words += [f"kernel={kernel}"] * (kernel != "none") + [f"n={sizes}".replace(" ", "")]
    (job,) = expand(words, False, None).jobs
    job.options["out"] = None
    Measuring._warm = (kernel, estimator) in FITTED  # one untimed fit serves the whole process
    FITTED.add((kernel, estimator))
    if isinstance(records := run_job(job), Failure):
        print(f"FAILED {' '.join(words)}: {records.cause}", flush=True)
        return None
    table = store.table(records)
    library = records[0].settings.get("estimator.fingerprint")
    versions = records[0].versions | ({"model": library} if library else {})
    # A fit's lengthscales and relevances would take most of the room.
    bulky = ["estimator.fingerprint", "chosen_lengthscales", "relevance", "weights"]
    return table.drop(columns=bulky, errors="ignore").assign(
        processor=processor(),
        threads=torch.get_num_threads(),
        versions=json.dumps(versions),
        revision=REVISION,
        command="python benchmarks/leaderboard.py",
    )


def cells_of(table):
    return list(table[["kernel", "estimator", "data.set", "n"]].itertuples(index=False, name=None))


def missing():
    table = shipped()
    trials = Counter(cells_of(table))
    places = [(name, n) for name in suite.SETS for n in suite.sizes(name, table)]
    cells = [Cell(*model, *place) for model in suite.MODELS for place in places]
    return [cell for cell in cells if trials[cell] < suite.PROTOCOL["trials"]]


def compute(cell):
    """Whether it went well. A cell that another process has, or has finished, is left alone."""
    with suppress(Timeout), FileLock(LOCKS / "-".join(map(str, cell)), timeout=0):
        if cell not in missing():
            return True
        start, (*model, n) = time.perf_counter(), cell
        # The mean goes first, at every size, and so tells which sizes the pool allows.
        rows = rows_of(*model, suite.PROTOCOL["n"] if "mean" in model else [n])
        if rows is None:
            return False
        rows = rows[rows["n"].isin(suite.PROTOCOL["n"])]
        fresh = set(cells_of(rows))
        save(lambda old: pd.Series([c not in fresh for c in cells_of(old)], old.index, bool), rows)
        failed = ", SOME FITS FAILED" if (rows["status"] == "failed").any() else ""
        print(*cell, f"{time.perf_counter() - start:.1f} s{failed}", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    known = {"models": suite.ESTIMATORS, "sets": suite.SETS, "sizes": suite.PROTOCOL["n"]}
    for key, names in known.items():
        parser.add_argument(f"--{key}", default=",".join(map(str, names)))
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--forget", action="store_true")
    options = parser.parse_args()
    asked = [getattr(options, key).split(",") for key in known]
    for given, names in zip(asked, known.values(), strict=True):
        if unknown := set(given) - set(map(str, names)):
            parser.error(f"{', '.join(unknown)}: choose from {names}")

    def chosen(cell):
        return all(str(part) in names for part, names in zip(cell[1:], asked, strict=True))

    def price(cell):
        seconds = SECONDS[cell.estimator][suite.PROTOCOL["n"].index(cell.n)]
        return seconds, cell.n, cell.kernel, cell.estimator

    log.setLevel(logging.WARNING)
    LOCKS.mkdir(exist_ok=True)
    if options.forget:
        if all(getattr(options, key) == parser.get_default(key) for key in known):
            parser.error(f"--forget needs a filter. To start afresh, delete {suite.FILE}")
        return save(lambda old: pd.Series([not chosen(c) for c in cells_of(old)], old.index, bool))
    left = sorted(filter(chosen, missing()), key=price)
    if options.list:
        for (_, n, kernel, estimator), sets in Counter(map(price, left)).items():
            print(f"{estimator} (kernel {kernel}) at n = {n}: {sets} sets")
        return 0
    return int(not all([compute(cell) for cell in left]))  # noqa: C419 (a failure stops nothing)


if __name__ == "__main__":
    sys.exit(main())
