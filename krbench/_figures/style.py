"""The look that all figures share, and saving them."""

import io
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator
from numpy.typing import ArrayLike

from krbench._base.errors import bad_value
from krbench._base.files import as_path, write_whole

# Okabe and Ito's colours without yellow, then five of Paul Tol's. With so many, colour alone
# cannot serve every reader, so each has a marker of its own.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#332288", "#888888", "#117733"),
)
MARKERS = "os^DvPX<>dhp"
GREY = "#555555"
PANEL_WIDTH, PANEL_HEIGHT, LINE_HEIGHT = 3.2, 2.7, 0.17  # inches
_CHARACTER_WIDTH = 0.068  # inches, in the small font
_SMALL = 8.5

# Dates are left out, so that the same table gives the same file.
_METADATA: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
_SAVING = {"pdf.fonttype": 42, "svg.fonttype": "path", "svg.hashsalt": "krbench"}


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return image(self, "png", dpi=110)


@contextmanager
def paper_style() -> Iterator[None]:
    own = {
        "font.family": "DejaVu Sans",  # comes with matplotlib
        "text.usetex": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.linewidth": 0.8,
        "grid.color": "0.92",
        "grid.linewidth": 0.6,
    }
    with mpl.rc_context(sns.axes_style("ticks") | sns.plotting_context("paper") | own):
        yield


def stacked(width: float, heights: Sequence[float]) -> tuple[Figure, list[SubFigure]]:
    """A figure with one part of each height, from the top down."""
    figure = NotebookFigure(figsize=(width, sum(heights)), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.07, w_pad=0.07)  # type: ignore[union-attr, call-arg]
    parts = figure.subfigures(len(heights), 1, height_ratios=heights, hspace=0, squeeze=False)
    return figure, list(parts.flat)


def wrapped(text: str, width: float) -> list[str]:
    """The lines of small text that fill `width` inches."""
    return textwrap.wrap(text, max(1, int(width / _CHARACTER_WIDTH)))


def title_lines(text: str, width: float) -> list[str]:
    return wrapped(text, width * 0.75)


def add_title(part: SubFigure, lines: Sequence[str]) -> None:
    part.suptitle("\n".join(lines), fontsize=10.5, parse_math=False)


def legend_shape(texts: Sequence[str], width: float) -> tuple[int, int]:
    """The columns of a legend that fits in `width` inches, and its lines of text."""
    longest = max(len(line) for text in texts for line in text.split("\n"))
    most = max(1, int(width / (longest * _CHARACTER_WIDTH + 0.65)))
    rows = -(-len(texts) // most)
    return -(-len(texts) // rows), rows * max(text.count("\n") + 1 for text in texts)


def add_legend(
    part: SubFigure, entries: Sequence[tuple[Artist, str]], caption: Sequence[str], width: float
) -> None:
    """A legend below the panels, under a caption. Its texts are never read as mathematics."""
    # The caption is the legend's title, so there has to be a legend.
    handles, texts = zip(*(entries or [(Line2D([], [], linestyle="none"), "")]), strict=True)
    legend = part.legend(
        handles,
        ["-"] * len(texts),  # matplotlib skips a label that starts with an underscore
        loc="outside lower center",
        ncols=legend_shape(texts, width)[0],
        frameon=False,
        fontsize=_SMALL,
        handlelength=2.6,
        labelspacing=0.35,
        title="\n".join(caption),
        title_fontsize=_SMALL,
    )
    legend.get_title().set(parse_math=False, color=GREY, multialignment="center")
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=text, parse_math=False)


def scale_for(values: ArrayLike, also: ArrayLike = ()) -> tuple[str, dict[str, float]]:
    """A matplotlib scale that spreads `values` out, and hides none of them or of `also`."""
    main, rest = (np.asarray(each, dtype=float) for each in (values, also))
    every = np.concatenate([main, rest])
    main, every = np.abs(main[np.isfinite(main)]), every[np.isfinite(every)]
    # What is zero but for rounding would stretch a log axis over thirty decades.
    sizes = main[main > 1e-15 * main.max(initial=0)]
    if not len(sizes) or np.abs(every).max() < 8 * sizes.min():
        return "linear", {}
    if every.min() > 0 and len(sizes) == len(main):
        return "log", {}
    # At exactly 1,000, matplotlib's logarithm rounds down, and ticks at ±100 overprint the 0.
    threshold = 10 ** np.floor(np.log10(sizes.min())) * (1 + 1e-12)
    return "symlog", {"linthresh": threshold, "linscale": 0.7}


def set_scale(axis: Axis, values: ArrayLike, also: ArrayLike = ()) -> None:
    name, options = scale_for(values, also)
    getattr(axis.axes, f"set_{axis.axis_name}scale")(name, **options)  # type: ignore[attr-defined]
    axis.set_tick_params(which="both", labelsize=_SMALL)
    if name == "symlog":
        axis.get_major_locator().set_params(numticks=8)  # type: ignore[call-arg]
        axis.set_minor_locator(NullLocator())
    if name == "log":
        label_log_axis(axis, np.asarray(values, dtype=float))


def label_log_axis(axis: Axis, values: np.ndarray) -> None:
    """Over a short range, powers of ten alone are too few to read a value from."""
    axis.set_minor_formatter(NullFormatter())
    finite = values[np.isfinite(values)]
    if finite.max() < 100 * finite.min():
        axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
    if finite.max() < 100 * finite.min() or 1e-3 <= finite.min() <= finite.max() < 1e5:
        axis.set_major_formatter(FuncFormatter(_plain_tick))


def _plain_tick(value: float, position: int) -> str:
    return f"{value:g}"


def sentences(parts: Iterable[str]) -> str:
    return " ".join(part for part in parts if part)


def image(figure: Figure, kind: str, dpi: int = 200) -> bytes:
    content = io.BytesIO()
    with mpl.rc_context(_SAVING):  # type: ignore[arg-type]
        figure.savefig(content, format=kind, dpi=dpi, metadata=_METADATA[kind])
    return content.getvalue()


def image_path(path: object) -> Path:
    result = as_path("path", path)
    if result.suffix[1:].lower() not in _METADATA:
        raise bad_value("path", path, "end it in .png, .pdf or .svg.")
    return result


def save(figure: Figure, path: Path) -> None:
    write_whole(path, image(figure, image_path(path).suffix[1:].lower()))
