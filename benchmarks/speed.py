"""Time krbench beside refitting loops, and check that the answers agree.

    python benchmarks/speed.py                    the usual cases, up to half an hour
    python benchmarks/speed.py single surface     some cases, by name; the long ones run only so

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
import threadpoolctl
import torch

import krbench as kb
from krbench._base import grid as _grid
from krbench._base.device import product_rate
from krbench._solvers.blas import faster_openblas

N_TEST, ALL_SONGS, AGREEMENT = 1000, 463_715, 1e-8
Turn = namedtuple("Turn", "answer seconds extra whole")
LOOPS = {
    "scikit-learn": rivals.scikit_learn,
    "SciPy loop": rivals.scipy_loop,
    "torch loop": rivals.torch_loop,
}
# They hold OpenBLAS to an older processor's code, which would slow the rivals.
HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass(frozen=True)
class Case:
    title: str
    settings: dict
    rivals: dict = field(default_factory=dict)
    # The operations that the method cannot avoid, from the largest n.
    flops: object = None
    generated_rows: int = 0
    noise: float = 0.0
    solver: str = "auto"
    beside: str = ""  # another case, whose time by krbench is the yardstick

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
    ),
    "single": Case("One fit at n = 4,000", {"n": 4000}, LOOPS, one_factor),
    "single-10k": Case(
        "One fit at n = 10,000", {"n": 10_000}, {"SciPy loop": rivals.scipy_loop}, one_factor
    ),
    "growing": Case(
        "100 sizes up to 4,000, ridge_decay = 0",
        {"n": "lin:40:4000:100", "ridge_decay": 0},
        beside="sizes",
    ),
    "surface": Case(
        "100 sizes up to 4,000 by 50 ridges, ridge_decay = 0",
        {"n": "lin:40:4000:100", "ridge": "log:1e-7:0.1:50", "ridge_decay": 0},
        beside="sizes",
    ),
    "schedule": Case(
        "25 sizes up to 4,000, ridge_decay = 1/3",
        {"n": "lin:160:4000:25", "ridge_decay": 1 / 3},
        LOOPS,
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
    **{
        f"{solver}-{rows // 1000}k": Case(
            f"One fit to {rows:,} generated rows, solver = {solver}",
            {"n": rows, "ridge": 1e-5, "ridge_decay": 0},
            generated_rows=rows,
            solver=solver,
        )
        for solver, sizes in (
            ("iterative", (20_000, 60_000, 120_000)),
            ("direct", (20_000, 60_000)),
        )
        for rows in sizes
    },
    "nystrom": Case(
        f"nystrom, 2,000 centres, {ALL_SONGS:,} generated rows",
        {"n": ALL_SONGS, "estimator": NYSTROM},
        {"Nystroem and Ridge": partial(rivals.nystroem_ridge, centers=2000)},
        lambda n: 2 * n * 2000 * (2000 + 90),
        generated_rows=ALL_SONGS,
    ),
}
ON_REQUEST = ("iterative-60k", "iterative-120k", "direct-60k", "nystrom", "mnist", "belkin")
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
    table = kb.run(kb.Experiment(arrays, trials=1, **grid), device=device, solver=case.solver)
    # With added noise, the bias is the test MSE of a fit to the clean labels.
    return table.assign(answer=table["bias" if case.noise else "test_mse"])


def blas_libraries():
    """Each side's library and the processor code that it chose, as a new process finds them."""
    loaded = {
        Path(info["filepath"]).parent.name: (
            f"{info['internal_api']} {info['version']}, {info.get('architecture', 'its own')} "
            f"kernels, {info['num_threads']} threads"
        )
        for info in threadpoolctl.threadpool_info()
        if info["user_api"] == "blas"
    }
    name = re.search(r"BLAS_INFO=(\w+)", torch.__config__.show())[1]
    hardware = torch.backends.cpu.get_cpu_capability()
    own = f"{name}, which picks its kernels on {hardware}, {torch.get_num_threads()} threads"
    chosen = "SciPy's for long factorisations and solves, else " if faster_openblas() else ""
    lines = [
        f"SciPy, scikit-learn and himalaya ({home}): {about}" for home, about in loaded.items()
    ]
    return "\n  ".join(["BLAS", *lines, f"torch: {own}", f"krbench: {chosen}torch's"])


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
    entries = [(name, rival) for rival in ("krbench", *case.rivals)]
    turns = {entry: [] for entry in entries + [(case.beside, "krbench")] * bool(case.beside)}
    with ExitStack() as stack:
        processes = {entry: stack.enter_context(new_process()) for entry in turns}
        for _ in range(rounds):
            for entry, process in processes.items():
                turns[entry].append(process.submit(contend, *entry, device).result())
            rates.append(product_rate(torch.device(device)))

    rate, ours = statistics.median(rates), turns.pop((name, "krbench"))
    table, gaps = ours[0].answer, []
    line = f"{spent('krbench', ours)}, {ours[0].whole / 1e9:.2f} GB in all"
    line += f"; by {', '.join(sorted(set(table.route)))}"
    if case.flops:
        share = case.flops(table.n.max()) / statistics.median(turn.seconds for turn in ours) / rate
        line += f"; {share:.0%} of the product rate"
    if len(table) == 1:
        line += f"; test MSE {table.test_mse[0]:.12g}"
    if "residual" in table:
        line += f"; residual {table.residual.max():.1e}"
    print(f"\n{case.title} (torch's matrix products: {rate / 1e9:.0f} GFLOP/s)\n{line}")
    for (other, rival), theirs in turns.items():
        if other == name:
            line = f"{spent(rival, theirs)}; {ratio(theirs, ours)} krbench's"
            answers = theirs[0].answer
        else:
            line = f"{spent(f'krbench on {other}', theirs)}; the above is {ratio(ours, theirs)} it"
            table = table.sample(10, random_state=0).sort_index()  # all would take too long
            answers = rivals.scipy_loop(load(case), [case.cells()[row] for row in table.index])
        if answers is not None:
            gaps.append(np.abs(table.answer / answers - 1).max())
            line += f"; {len(table)} answers differ by {gaps[-1]:.0e}"
        print(line, flush=True)
    return all(gap <= AGREEMENT for gap in gaps) and "unconverged" not in set(ours[0].answer.status)


def spent(who, turns):
    seconds = statistics.median(turn.seconds for turn in turns)
    return f"  {who:18} {seconds:8.3f} s  +{turns[0].extra / 1e9:.2f} GB"


def ratio(above, below):
    ratios = [one.seconds / other.seconds for one, other in zip(above, below, strict=True)]
    return f"{statistics.median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g}) times"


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
    for variable in HANDICAPS:
        if os.environ.pop(variable, None) is not None:
            print(f"{variable} is unset for every contender.")
    with new_process() as process:
        print(process.submit(blas_libraries).result())
    curves = {"mnist": ([*PUBLISHED, "log:10:60000:20"], 1), "belkin": (list(PUBLISHED)[:4], 5)}
    agreed = True
    for name in arguments.cases or [name for name in CASES if name not in ON_REQUEST]:
        if name in curves:
            with new_process() as process:
                process.submit(mnist, *curves[name], arguments.device).result()
        else:
            agreed &= compare(name, arguments.device, arguments.rounds)
    if not agreed:
        raise SystemExit(
            f"Some answers differ by more than {AGREEMENT}, or a fit did not converge."
        )


if __name__ == "__main__":
    main()
