"""Time the reading of text files: python benchmarks/reading.py

The files are generated in a temporary folder that needs 1 GB: numbers in YearPredictionMSD's
layout, sales with words, gaps and dates, and a million distinct names. Times are of the processor.
Each reading runs in a new process, so nothing parsed is reused and the peak memory is its own.
"""

import argparse
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

import krbench as kb

COMPLETE_ROWS = 515_345
DISTINCT_ROWS = 5_000


def write_songs(path: Path, rows: int) -> None:
    """Formatting is slower than parsing, so one block of rows is written again and again."""
    rng = np.random.default_rng(0)
    years = rng.integers(1922, 2012, DISTINCT_ROWS)
    features = rng.standard_normal((DISTINCT_ROWS, 90)) * np.geomspace(10, 1000, 90)
    lines = [
        ",".join([str(year), *(f"{value:.5f}" for value in row)]) + "\n"
        for year, row in zip(years, features, strict=True)
    ]
    with path.open("w") as file:
        file.writelines(lines[row % DISTINCT_ROWS] for row in range(rows))


def write_sales(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((rows, 6)).round(4)).add_prefix("x")
    table.loc[::9, "x1"] = np.nan
    for words in (2, 10, 50, 5000):
        table[f"one of {words}"] = [f"word {code}" for code in rng.zipf(1.3, rows) % words]
    table["day"] = pd.Timestamp("2020") + pd.to_timedelta(np.arange(rows) * 1000 // rows, "D")
    table.to_csv(path, index=False)


def write_names(path: Path, rows: int) -> None:
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((rows, 2)).round(4))
    table.add_prefix("x").assign(name=[f"n{row}" for row in range(rows)]).to_csv(path, index=False)


def open_once(data: kb.data.File | kb.data.YearMSD, warm_up: Path) -> tuple[float, float]:
    """Seconds, and the peak bytes above the start."""
    kb.data.File(warm_up, target=0, split="last")._open(warm_up.parent)  # imports the readers
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.process_time()
    data._open(warm_up.parent)
    seconds = time.process_time() - start
    done.set()
    watcher.join()
    return seconds, max(sizes) - sizes[0]


def measure(title: str, data: kb.data.File | kb.data.YearMSD, warm_up: Path) -> np.ndarray:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        seconds, peak = worker.submit(open_once, data, warm_up).result()
    size = Path(str(data.path)).stat().st_size
    print(f"{title:<38}{size / 1e6:>9.0f}{seconds:>10.2f}{peak / 1e6:>10.0f}", flush=True)
    return np.array([seconds, peak])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[50_000, 150_000, 500_000])
    parser.add_argument("--complete", type=int, default=COMPLETE_ROWS, help="rows of data=yearmsd")
    parser.add_argument("--only", choices=["numbers", "words"])
    arguments = parser.parse_args()

    print(f"{'':<38}{'file MB':>9}{'seconds':>10}{'peak MB':>10}")
    with TemporaryDirectory() as folder:
        warm_up, path = Path(folder, "few.csv"), Path(folder, "table.csv")
        write_sales(warm_up, 100)
        for kind, write in (("numbers", write_songs), ("words", write_sales)):
            if arguments.only in (None, kind):
                costs = []
                for rows in arguments.rows:
                    write(path, rows)
                    data = kb.data.File(path, target=0, split="fixed")
                    costs.append(measure(f"data=file, {kind}, {rows:,} rows", data, warm_up))
                more_time, more_memory = costs[-1] / costs[0]
                print(f"That is {more_time:.1f} times the time, and {more_memory:.1f} the memory.")
        if arguments.only != "numbers":
            write_names(path, 10**6)
            measure("data=file, a million names", kb.data.File(path, target=0), warm_up)
        if arguments.only != "words":
            write_songs(path, arguments.complete)
            for step in ("parsed", "cached"):
                title = f"data=yearmsd, {arguments.complete:,} rows, {step}"
                measure(title, kb.data.YearMSD(path), warm_up)


if __name__ == "__main__":
    main()
