"""Time krbench beside refitting loops, and check that the answers agree.

    python benchmarks/speed.py                    the usual cases, up to half an hour
    python benchmarks/speed.py nystrom mnist      the long ones, by name

Each contender runs in a fresh process with the same data and threads, after a small warm-up.
Peak memory is read from /proc, so this needs Linux.
"""

import argparse
import logging
import os
import re
import statistics
import time
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import rivals
import torch

import krbench as kb
from krbench._base import grid as _grid
from krbench._base.device import product_rate

N_TEST, ALL_SONGS, AGREEMENT = 1000, 463_715, 1e-8
Turn = namedtuple("Turn", "answer seconds extra whole")
LOOPS = {"scikit-learn": rivals.scikit_learn, "torch loop": rivals.torch_loop}


@dataclass(frozen=True)
class Case:
    title: str
    settings: dict
    rivals: dict = field(default_factory=dict)
    # The operations that the method cannot avoid, from the largest n.
    flops: object = None
    generated_rows: int = 0
    noise: float = 0.0

    def grid(self):
        return {"ridge": 1e-3, "ridge_decay": 1, "decomposition": "none"} | self.settings

    def cells(self):
        grid = self.grid()
        sizes, ridges = _grid.sizes(grid["n"], 90, None), _grid.numbers("ridge", grid["ridge"])
        return [(n, ridge * n ** (1 - grid["ridge_decay"])) for n in sizes for ridge in ridges]


def kernel_flops(n):
    return 2 * 90 * (n * n / 2 + n * N_TEST)


def one_factor(n):
    return n**3 / 3 + kernel_flops(n)


LINEARIZED, NYSTROM = kb.estimators.Linearized(), kb.estimators.Nystrom(2000)
CASES = {
    "sizes": Case("100 sizes up to 4,000", {"n": "lin:40:4000:100"}, LOOPS, one_factor),
    "decomposed": Case(
        "100 sizes up to 4,000, with bias and variance (the rival: test MSE alone)",
        {"n": "lin:40:4000:100", "decomposition": "noise"},
        {"scikit-learn": rivals.scikit_learn},
        lambda n: one_factor(n) + n**3 / 3 + 2 * n * n * N_TEST,
        noise=1.0,
    ),
    "ridges": Case(
        "50 ridges at n = 3,000",
        {"n": 3000, "ridge": "log:1e-3:1e2:50"},
        LOOPS | {"himalaya": rivals.himalaya},
        lambda n: 4 * n**3 / 3 + kernel_flops(n),
    ),
    "single": Case("One fit at n = 4,000", {"n": 4000}, LOOPS, one_factor),
    "schedule": Case(
        "25 sizes up to 4,000, ridge_decay = 1/3",
        {"n": "lin:160:4000:25", "ridge_decay": 1 / 3},
        LOOPS,
        lambda n: kernel_flops(n) + sum((n * i / 25) ** 3 / 3 for i in range(1, 26)),
    ),
    "small": Case("100 sizes up to 1,000", {"n": "lin:10:1000:100"}, LOOPS, one_factor),
    "tenfold": Case("100 sizes up to 10,000", {"n": "lin:100:10000:100"}, {}, one_factor),
    **{
        name: Case(
            f"linearized, 30 sizes up to {rows:,} generated rows",
            {"n": f"log:100:{rows}:30", "estimator": LINEARIZED},
            {"one Ridge fit": rivals.one_ridge_fit},
            lambda n: 2 * n * 94**2,
            generated_rows=rows,
        )
        for name, rows in (("linearized-tenth", ALL_SONGS // 10), ("linearized", ALL_SONGS))
    },
    "nystrom": Case(
        f"nystrom, 2,000 centres, {ALL_SONGS:,} generated rows",
        {"n": ALL_SONGS, "estimator": NYSTROM},
        {"Nystroem and Ridge": partial(rivals.nystroem_ridge, centers=2000)},
        lambda n: 2 * n * 2000 * (2000 + 90),
        generated_rows=ALL_SONGS,
    ),
}
ON_REQUEST = ("nystrom", "mnist", "belkin")
# Belkin, Ma and Mandal (2018): the percentage of MNIST's test images misclassified.
PUBLISHED = {500: 9.35, 1500: 5.49, 3000: 4.10, 7500: 2.64, 15_000: 2.07, 60_000: 1.24}


def load(case):
    if case.generated_rows:
        rng = np.random.default_rng(0)
        x = rng.standard_normal((case.generated_rows + N_TEST, 90))
        y = np.sin(x[:, 0]) + x[:, 1] + rng.standard_normal(len(x))
        return x[N_TEST:], y[N_TEST:], x[:N_TEST], y[:N_TEST]
    source = kb.data.YearMSD(scale="standard")._open(
        Path(os.environ.get("KRBENCH_DATA", "datasets"))
    )
    train, test = source.train(0, 0, case.cells()[-1][0]), source.test(0, 0, N_TEST)
    return train.x, train.y[:, 0].copy(), test.x, test.y[:, 0].copy()


def krbench(case, device, data, cells):
    arrays = kb.data.Arrays(*data, scale="none", center=False, shuffle=False, noise=case.noise)
    grid = case.grid() | {"n": sorted({n for n, _ in cells})}
    table = kb.run(kb.Experiment(arrays, trials=1, **grid), device=device)
    # With added noise, the bias is the test MSE of a fit to the clean labels.
    return list(table["bias" if case.noise else "test_mse"])


def resident(kind):
    return 1024 * int(re.search(rf"{kind}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def measured(work, budget=3.0):
    """The median time of as many repeats as the budget allows, and the first one's peak memory."""
    Path("/proc/self/clear_refs").write_text("5")
    before, times, peaks = resident("VmRSS"), [], []
    while sum(times) < budget:
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
        peaks.append(resident("VmHWM"))
    return Turn(answer, statistics.median(times), peaks[0] - before, peaks[0])


@cache
def ready(name, rival, device):
    logging.getLogger("krbench").setLevel(logging.ERROR)
    case = CASES[name]
    data, cells = load(case), case.cells()
    contender = case.rivals[rival] if rival != "krbench" else partial(krbench, case, device)
    contender(tuple(part[:2000] for part in data), [(50, cells[0][1])])
    return partial(contender, data, cells)


def contend(name, rival, device):
    return measured(ready(name, rival, device))


def new_process():
    return ProcessPoolExecutor(1, get_context("spawn"))


def compare(name, device, rounds):
    """The contenders take turns, so that a machine whose speed drifts treats them alike."""
    case, rates = CASES[name], []
    turns = {rival: [] for rival in ("krbench", *case.rivals)}
    with ExitStack() as stack:
        processes = {rival: stack.enter_context(new_process()) for rival in turns}
        for _ in range(rounds):
            for rival, process in processes.items():
                turns[rival].append(process.submit(contend, name, rival, device).result())
            rates.append(product_rate(torch.device(device)))

    n, ours = case.cells()[-1][0], turns["krbench"]
    rate, agreed = statistics.median(rates), True
    print(f"\n{case.title} (matrix products: {rate / 1e9:.0f} GFLOP/s)")
    for rival, theirs in turns.items():
        seconds, first = statistics.median(turn.seconds for turn in theirs), theirs[0]
        line = f"  {rival:18} {seconds:8.3f} s  +{first.extra / 1e9:.2f} GB"
        if rival == "krbench":
            line += "" if case.generated_rows else f" ({first.extra / 8 / n**2:.2f} n × n matrices)"
            line += f", {first.whole / 1e9:.2f} GB in all"
            line += f"; {case.flops(n) / seconds / rate:.0%} of the product rate"
        else:
            ratios = [other.seconds / own.seconds for other, own in zip(theirs, ours, strict=True)]
            line += f"; {statistics.median(ratios):.3g} times krbench's time"
            line += f" ({min(ratios):.3g} to {max(ratios):.3g})"
            if first.answer is not None:
                gap = np.abs(np.divide(ours[0].answer, first.answer) - 1).max()
                agreed &= gap <= AGREEMENT
                line += f"; answers differ by {gap:.0e}"
        print(line, flush=True)
    return agreed


def mnist(sizes, trials, device):
    parts = kb.data.MNIST(), kb.kernels.RBF(5), kb.estimators.Interpolant()
    experiment = kb.Experiment(*parts, n=sizes, n_test="all", trials=trials, decomposition="none")
    table, seconds, _, whole = measured(lambda: kb.run(experiment, device=device))
    print(f"\nMNIST, λ = 0, {trials} trial(s): {seconds:.0f} s, {whole / 1e9:.1f} GB in all")
    print(f"  routes {sorted(set(table.route))}, statuses {sorted(set(table.status))}")
    for n, error in table.groupby("n").test_error.mean().items():
        published = f" (published: {PUBLISHED[n]:.2f}%)" if n in PUBLISHED else ""
        print(f"  n = {n:6,}: {error:.2%} misclassified{published}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="*", help=", ".join(dict.fromkeys([*CASES, *ON_REQUEST])))
    parser.add_argument("--device", default="cpu", help="for krbench; the rivals stay on the CPU")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"{torch.get_num_threads()} threads")
    curves = {"mnist": ([*PUBLISHED, "log:10:60000:20"], 1), "belkin": (list(PUBLISHED)[:4], 5)}
    agreed = True
    for name in arguments.cases or [name for name in CASES if name not in ON_REQUEST]:
        if name in curves:
            with new_process() as process:
                process.submit(mnist, *curves[name], arguments.device).result()
        else:
            agreed &= compare(name, arguments.device, arguments.rounds)
    if not agreed:
        raise SystemExit(f"Some answers differ by more than {AGREEMENT}.")


if __name__ == "__main__":
    main()
