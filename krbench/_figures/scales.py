"""The scale and the ticks of an axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from numpy.typing import ArrayLike

from krbench._analysis.labels import shown_apart

SCALES = ("linear", "log", "symlog")


class _ShortRangeLocator(LogLocator):
    """Ticks between the powers of ten, as many as the axis has room for."""

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        for subs in (range(1, 10), (1, 2, 5), (1, 3), (1,)):
            self.set_params(subs=list(subs))
            ticks = super().__call__()
            digits = [len(f"{tick:g}") for tick in ticks if low <= tick <= high]
            # Side by side, matplotlib allows for labels of about four characters.
            width = max([4, *digits]) / 4 if axis.axis_name == "x" else 1
            if len(digits) * width <= axis.get_tick_space() + 1:
                break
        return ticks


def scale_for(
    values: ArrayLike, also: ArrayLike = (), name: str | None = None
) -> tuple[str, dict[str, float]]:
    """The named scale, or one that spreads `values` out and hides none of them or of `also`."""
    main, rest = (np.asarray(each, dtype=float) for each in (values, also))
    every = np.concatenate([main, rest])
    main, every = np.abs(main[np.isfinite(main)]), every[np.isfinite(every)]
    # What is zero but for rounding would stretch a log axis over thirty decades.
    sizes = main[main > 1e-15 * main.max(initial=0)]
    if name is None and (not len(sizes) or np.abs(every).max() < 8 * sizes.min()):
        name = "linear"
    name = name or ("log" if every.min() > 0 and len(sizes) == len(main) else "symlog")
    if name != "symlog" or not len(sizes):
        return name, {}
    # At exactly 1,000, matplotlib's logarithm rounds down, and ticks at ±100 overprint the 0.
    threshold = 10 ** np.floor(np.log10(sizes.min())) * (1 + 1e-12)
    return name, {"linthresh": threshold, "linscale": 0.7}


def set_scale(axis: Axis, values: ArrayLike, also: ArrayLike = (), name: str | None = None) -> None:
    if name is None and axis.get_scale() != "linear":
        return  # the user has chosen one for these axes
    name, options = scale_for(values, also, name)
    getattr(axis.axes, f"set_{axis.axis_name}scale")(name, **options)  # type: ignore[attr-defined]
    if name == "symlog":
        axis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]
        axis.set_minor_locator(NullLocator())
    if name == "log":
        label_log_axis(axis, np.asarray(values, dtype=float))


def set_metric_scale(
    axis: Axis, metric: str, values: np.ndarray, also: np.ndarray, name: str | None
) -> None:
    if name is None and metric == "coverage":
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    elif name is None and metric == "test_nlpd":
        # It is a logarithm already, and its zero means nothing. Only wild values are drawn in.
        sizes = np.abs(values[np.isfinite(values)])
        usual = 10 ** np.ceil(np.log10(max(np.median(sizes), 1))) if len(sizes) else np.inf
        if np.nanmax(np.abs([0, *values, *also])) > 3 * usual:
            axis.axes.set_yscale("symlog", linthresh=usual, linscale=2)
    else:
        set_scale(axis, values, also, name)


def label_cells(axis: Axis, steps: Sequence[Any], most: int) -> None:
    """Name at most so many of a grid's rows or columns, and always the last."""
    texts = shown_apart(steps)
    places = range(len(steps) - 1, -1, len(steps) // -most)[::-1]
    axis.set_ticks(places, [texts[steps[place]] for place in places], parse_math=False)


def label_log_axis(axis: Axis, values: np.ndarray) -> None:
    """Over a short range, powers of ten alone are too few to read a value from."""
    shown = values[np.isfinite(values) & (values > 0)]
    if not len(shown):
        return
    axis.set_minor_locator(NullLocator())  # they take a third of the time of drawing
    if shown.max() < 1000 * shown.min():
        axis.set_major_locator(_ShortRangeLocator(numticks=12))
    if shown.max() < 1000 * shown.min() or 1e-3 <= shown.min() <= shown.max() < 1e5:
        axis.set_major_formatter(FuncFormatter(_plain_tick))


def _plain_tick(value: float, position: int) -> str:
    return f"{value:g}"
