"""What a job will cost: its routes, memory and time, before anything large is allocated."""

from bisect import bisect_left

from krbench._base.device import free_bytes, product_rate
from krbench._base.errors import NoRoom, bad_value
from krbench._base.memory import available_bytes, gigabytes
from krbench._run.job import Job
from krbench._solvers.problem import Cell, Cost

# In the table that is returned and the records behind it, and while a trial is being scored.
_BYTES_A_ROW, _BYTES_A_CELL = 800, 4000
_BYTES_A_TRIAL = 100_000


class Estimate:
    """Of one trial that fits these cells, with the memory that is free now."""

    def __init__(self, job: Job, sets: list[list[Cell]]) -> None:
        rows, trials = len(job.points), job.experiment.trials
        self.table = rows * _BYTES_A_CELL + trials * (_BYTES_A_TRIAL + rows * _BYTES_A_ROW)
        if self.table > (free := available_bytes()):
            cause = f"the table needs {gigabytes(self.table)}, but {gigabytes(free)} is free"
            remedy = f"{cause}. Ask for fewer trials, or for a smaller grid."
            raise bad_value("trials", trials, remedy, NoRoom)
        self.job, self.sets, self.free = job, sets, free_bytes(job.kernel.device)
        self.room = self.free - (self.table if job.kernel.device.type == "cpu" else 0)
        self.fits = job.cost(sets, self.room) if sets else Cost(0, 0)
        self.extras = [extra.cost(job.context(0)) for extra in job.extras]
        self.flops = sum(cost.flops for cost in [self.fits, *self.extras])
        peaks = [job.kernel.setup_bytes, *(cost.bytes for cost in [self.fits, *self.extras])]
        self.held = job.source.held_bytes  # taken before the free memory was read
        self.bytes = self.held + self.table + max(peaks)

    def check_memory(self) -> None:
        """Refuse a job that cannot fit, and name what would."""
        for extra, cost in zip(self.job.extras, self.extras, strict=True):
            if cost.bytes > self.room:
                own = self.job.settings_of(type(extra)) or {"extras": f"[{extra.name}]"}
                raise self._no_room(*own.popitem(), cost.bytes, cost.remedy)
        if self.fits.bytes <= self.room:
            return
        largest = self.sets[0][-1].n
        shifts = [cell.shift for cell in self.sets[0] if cell.n == largest]

        def too_large(n: int) -> bool:
            cells = [Cell(n, shift) for shift in shifts]
            return self.job.cost([cells], self.room).bytes > 0.95 * self.room

        fits = bisect_left(range(1, largest), True, key=too_large)
        fits -= fits % 10 ** max(0, len(str(fits)) - 2)
        remedy = f"Up to about n = {fits:,} would fit." if fits else "Lower n_test or d."
        raise self._no_room("n", largest, self.fits.bytes, f"{remedy} {self.fits.remedy}")

    def _no_room(self, key: str, value: object, need: float, remedy: str) -> Exception:
        cause = f"this needs {gigabytes(need)} of memory, but {gigabytes(self.room)} is free"
        return bad_value(key, value, f"{cause}. {remedy}".strip(), NoRoom)

    def describe(self, trials: int) -> str:
        """The plan for this many trials, for `dry_run`."""
        lines = [
            f"{self.job.id}: {trials} of {self.job.experiment.trials} trials to run. Each takes:",
            *(line for cost in [self.fits, *self.extras] for line in cost.plan),
            f"memory: about {gigabytes(self.bytes)}, of {gigabytes(self.held + self.free)} free",
            f"time: roughly {self.duration(trials)} in all, if no matrix is singular",
        ]
        return "\n  ".join(lines)

    def duration(self, trials: int) -> str:
        seconds = trials * self.flops / product_rate(self.job.kernel.device)
        if seconds < 120:
            return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
        return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
