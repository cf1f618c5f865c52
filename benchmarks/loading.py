"""Loading and reporting against the number of stored trials.

    python benchmarks/loading.py

One real trial of 25 sizes and three ridges is stored many times over: as more trials of one
experiment, as more seeds, and as more models, each of which adds curves to draw. It exits 1
unless both grow linearly, and loading 3,000 trials takes at most twice Arrow's own reading.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import krbench as kb
from krbench._results import store
from krbench._results.record import Record

COUNTS = (100, 300, 1000)
TRIALS_AN_EXPERIMENT = {"trials": max(COUNTS), "seed": 1, "kernel.lengthscale": 5}
MOST_GROWTH = 1.5  # of the time a trial, from the first count to the last
MANY, MOST_OVER_ARROW = 3000, 2.0


def copy_of(record: Record, number: int, growth: str) -> Record:
    experiment, trial = divmod(number, TRIALS_AN_EXPERIMENT[growth])
    name = f"{record.experiment}-{experiment}"
    changed = {} if growth == "trials" else {growth: experiment + 1}
    rows = record.rows.to_pandas().assign(experiment=name, trial=trial, **changed)
    return replace(
        record, experiment=name, trial=trial, rows=rows, settings=record.settings | changed
    )


def seconds(call: Callable[[Path], object], folder: Path) -> float:
    """The best of three calls, or of fewer if they are slow."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 10:
        start = time.perf_counter()
        call(folder)
        times.append(time.perf_counter() - start)
    return min(times)


def arrow_alone(folder: Path) -> object:
    """The quickest of Arrow's ways to read many small files."""
    tables = [pq.ParquetFile(path).read(use_threads=False) for path in folder.rglob("*.parquet")]
    return pa.concat_tables(tables).to_pandas()


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch, "first")
        kb.run(kb.Experiment(n="log:10:300:25", n_test=200, trials=1), out=first)
        kb.report(first)  # pays for the imports and the fonts
        (record,) = store.read_all(first)
        print(f"{'more of':20}{'stored':>8}{'load, s':>10}{'report, s':>12}")
        worst = 0.0
        for growth in TRIALS_AN_EXPERIMENT:
            folder, each = Path(scratch, growth), []
            for stored, count in zip((0, *COUNTS), COUNTS, strict=False):
                for number in range(stored, count):
                    store.write(folder, copy_of(record, number, growth))
                load, report = seconds(kb.load, folder), seconds(kb.report, folder)
                print(f"{growth:20}{count:8}{load:10.2f}{report:12.2f}", flush=True)
                each.append((load / count, report / count))
            worst = max(
                worst, *(last / start for start, last in zip(each[0], each[-1], strict=True))
            )
        for number in range(COUNTS[-1], MANY):
            store.write(folder, copy_of(record, number, growth))
        load, arrow = seconds(kb.load, folder), seconds(arrow_alone, folder)
    print(f"{MANY:,} trials load in {load:.1f} s, which is {load / arrow:.2f} times Arrow's time.")
    print(f"The time a trial grew by at most {worst:.2f} times; the limit is {MOST_GROWTH}.")
    return int(worst > MOST_GROWTH or load > MOST_OVER_ARROW * arrow)


if __name__ == "__main__":
    sys.exit(main())
