"""Time the reading of text files: python benchmarks/reading.py

The files are generated in YearPredictionMSD's layout, in a temporary folder that needs 1 GB.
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


def open_once(data: kb.data.File | kb.data.YearMSD, warm_up: Path) -> tuple[float, float]:
    """Seconds, and the peak bytes above the start."""
    kb.data.File(warm_up, target=0)._open(warm_up.parent)  # imports the readers
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    data._open(warm_up.parent)
    seconds = time.perf_counter() - start
    done.set()
    watcher.join()
    return seconds, max(sizes) - sizes[0]


def measure(title: str, data: kb.data.File | kb.data.YearMSD, warm_up: Path) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        seconds, peak = worker.submit(open_once, data, warm_up).result()
    size = Path(str(data.path)).stat().st_size
    print(f"{title:<38}{size / 1e6:>9.0f}{seconds:>10.2f}{peak / 1e6:>10.0f}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[50_000, 150_000, 500_000])
    parser.add_argument("--complete", type=int, default=COMPLETE_ROWS, help="rows of data=yearmsd")
    arguments = parser.parse_args()

    print(f"{'':<38}{'file MB':>9}{'seconds':>10}{'peak MB':>10}")
    with TemporaryDirectory() as folder:
        warm_up, songs = Path(folder, "few.csv"), Path(folder, "songs.csv")
        write_songs(warm_up, 100)
        times = []
        for rows in arguments.rows:
            write_songs(songs, rows)
            data = kb.data.File(songs, target=0)
            times.append(measure(f"data=file, {rows:,} rows", data, warm_up))
        write_songs(songs, arguments.complete)
        for step in ("parsed", "cached"):
            title = f"data=yearmsd, {arguments.complete:,} rows, {step}"
            measure(title, kb.data.YearMSD(songs), warm_up)
    more_rows, more_time = arguments.rows[-1] / arguments.rows[0], times[-1] / times[0]
    print(f"{more_rows:g} times the rows took {more_time:.1f} times as long.")


if __name__ == "__main__":
    main()
