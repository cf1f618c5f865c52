"""What a job will cost: its routes, memory and time, before anything large is allocated."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, replace

from krbench._base.device import free_bytes, product_rate
from krbench._base.errors import bad_value
from krbench._base.memory import gigabytes
from krbench._extras.forecast.cost import ForecastCost, forecast_cost
from krbench._extras.spectra import check_spectra_memory, spectra_bytes
from krbench._run.job import Job
from krbench._solvers.problem import Cell
from krbench._solvers.solve import Schedule


@dataclass(frozen=True)
class Estimate:
    schedules: list[Schedule]  # of one trial
    bytes: float
    free: float
    forecast: ForecastCost | None = None

    @property
    def flops(self) -> float:
        return sum(each.flops for each in [*self.schedules, self.forecast] if each)


def estimate(job: Job) -> Estimate:
    free = free_bytes(job.kernel.device)
    fits = _estimate(job, job.cells_by_fold, free) if job.measure else Estimate([], 0, free)
    if "forecast" not in job.extras:
        return fits
    cost = forecast_cost(job.estimator, job.context(0), job.cells_by_fold[0], job.experiment.pilot)
    return replace(fits, bytes=max(fits.bytes, cost.bytes), forecast=cost)


def _estimate(job: Job, cells_by_fold: list[list[Cell]], free: float) -> Estimate:
    shape, cells = job.shape, cells_by_fold[0]
    held = 8 * (cells[-1].n + shape.n_test) * (shape.d + 3 * shape.columns)
    if job.decomposition == "resample":
        held += 8 * len(cells) * shape.n_test * shape.columns
    schedules = [
        each
        for fold in cells_by_fold
        for each in job.estimator._schedules(job.context(0), shape, fold, free - held)
    ]
    need = held + max(each.bytes for each in schedules)
    if job.spectrum:
        need = max(need, spectra_bytes(job.estimator, job.context(0), job.spectrum))
    return Estimate(schedules, need, free)


def check_memory(job: Job, planned: Estimate) -> None:
    """Refuse a job that cannot fit, and name what would."""
    if job.spectrum:
        check_spectra_memory(job.estimator, job.context(0), job.spectrum, planned.free)
    if planned.forecast:
        planned.forecast.check_memory(planned.free)
    if planned.bytes <= planned.free:
        return
    largest = job.sizes[-1]
    shifts = [cell.shift for cell in job.cells_by_fold[0] if cell.n == largest]

    def too_large(n: int) -> bool:
        cells = [Cell(n, shift) for shift in shifts]
        return _estimate(job, [cells], planned.free).bytes > 0.95 * planned.free

    fits = bisect_left(range(1, largest), True, key=too_large)
    fits -= fits % 10 ** max(0, len(str(fits)) - 2)
    remedy = f"Up to about n = {fits:,} would fit" if fits else "Lower n_test or d"
    if any(step.method == "features" for each in planned.schedules for step in each.steps):
        remedy += ", or use fewer features or centres."
    else:
        remedy += ". For more rows, use estimator=nystrom or estimator=linearized."
    need = f"this needs {gigabytes(planned.bytes)} of memory, but {gigabytes(planned.free)} is free"
    raise bad_value("n", largest, f"{need}. {remedy}")


def describe(job: Job, planned: Estimate, trials: int) -> str:
    """The plan for this many trials, for `dry_run`."""
    steps = defaultdict(list)
    for each in planned.schedules:
        for step in each.steps:
            steps[step.route].append(step)
    lines = [f"{job.id}: {trials} of {job.experiment.trials} trials to run. Each takes:"]
    for route, taken in steps.items():
        fits, largest = sum(len(step.cells) for step in taken), max(step.n for step in taken)
        lines.append(f"  {route}: {fits:,} fits from {len(taken):,} factors, up to n = {largest:,}")
    if planned.forecast:
        lines.append(f"  {planned.forecast}")
    lines.append(f"  memory: about {gigabytes(planned.bytes)}, of {gigabytes(planned.free)} free")
    lines.append(
        f"  time: roughly {duration(job, planned, trials)} in all, if no matrix is singular"
    )
    return "\n".join(lines)


def duration(job: Job, planned: Estimate, trials: int) -> str:
    seconds = trials * planned.flops / product_rate(job.kernel.device)
    if seconds < 120:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
