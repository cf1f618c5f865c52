"""Run a job or a sweep, and end it with one table, one figure and one summary."""

import itertools
import shlex
import sys
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from krbench._analysis.tuned import tuned
from krbench._base.errors import KrbenchError
from krbench._base.files import protect_inputs, remove_stale
from krbench._cli.expand import Sweep, expand
from krbench._cli.job import Failure
from krbench._cli.launch import launch
from krbench._results.export import check_replaceable, write_csv
from krbench._results.merging import distinct
from krbench._results.record import Record
from krbench._results.store import table


@dataclass(frozen=True)
class Outcome:
    sweep: Sweep
    records: list[Record]  # each trial once
    failures: list[Failure]


def run_overrides(
    overrides: Sequence[str], multirun: bool = True, config_dir: Path | None = None
) -> Outcome:
    return run(expand(overrides, multirun, config_dir))


def check_outputs(sweep: Sweep) -> None:
    """Before the long work, refuse a command whose table or figure would replace a user's file."""
    names = ["results.csv", "risk.png", "chosen.png"]
    if any(job.settings.get("spectrum") for job in sweep.jobs):
        names += ["spectra.csv", "spectra.png"]
    for job in sweep.jobs:
        protect_inputs({f"data.{key}": value for key, value in job.settings["data"].items()})
    if any(job.options["dry_run"] is False for job in sweep.jobs):
        for name in names:
            check_replaceable(sweep.out / name)


def run(sweep: Sweep) -> Outcome:
    """Run and store every job. One that fails does not stop the others."""
    results = launch(sweep.jobs, sweep.config, sweep.out)
    failures = [result for result in results if isinstance(result, Failure)]
    finished = [result for result in results if not isinstance(result, Failure)]
    return Outcome(sweep, distinct(itertools.chain(*finished)), failures)


def finish(outcome: Outcome) -> int:
    """Write and print what a command leaves, and return its exit status."""
    from krbench._report.summary import summary

    try:
        if outcome.records:
            # Files first, so that a closed pipe cannot cost them.
            paths = list(_write(outcome.records, outcome.sweep.out))
            print(summary(outcome.records, outcome.sweep.target), "", *paths, sep="\n", flush=True)
    finally:
        if outcome.failures:
            print(describe_failures(outcome), file=sys.stderr)
    return 1 if outcome.failures else 0


def describe_failures(outcome: Outcome) -> str:
    if (count := len(outcome.sweep.jobs)) == 1:
        return f"error: {outcome.failures[0].cause}"
    by_cause: dict[str, list[str]] = {}
    for failure in outcome.failures:
        by_cause.setdefault(failure.cause, []).append(shlex.join(failure.overrides))
    lines = [f"error: {len(outcome.failures)} of {count} jobs failed."]
    for cause, jobs in by_cause.items():
        lines += [*(f"  {job}" for job in jobs), textwrap.indent(cause, "    ")]
    return "\n".join([*lines, "Finished trials are kept: the same command runs only the rest."])


def _write(records: list[Record], out: Path) -> Iterator[str]:
    """Write each table and its figure, and give a line that names each file."""
    for name, csv in (("risk", out / "results.csv"), ("spectra", out / "spectra.csv")):
        if (rows := table(records, name)).empty:
            continue
        write_csv(rows, csv)
        yield f"Table:  {csv}"
        yield _draw(rows, csv, out / f"{name}.png")
        if name == "risk" and not tuned(rows).empty:
            yield _draw(rows, csv, out / "chosen.png", kind="chosen")


def _draw(rows: pd.DataFrame, csv: Path, figure: Path, kind: str = "curves") -> str:
    from krbench._figures.stamp import bears, stamp

    try:
        if not bears(figure, current := stamp(csv.read_bytes(), rows.attrs, kind)):
            from krbench._figures import plot, style

            style.save(plot.plot(rows, kind=kind), figure, current)
    except BaseException as error:
        remove_stale(figure)
        if not isinstance(error, KrbenchError):
            raise
        return f"No {figure.name}: {error}"
    return f"Figure: {figure}"
