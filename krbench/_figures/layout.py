"""Rows of panels on a figure of a given width, each under its title, over one legend."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from krbench._figures import style
from krbench._figures.wording import sentences

Entries = Sequence[tuple[Artist, str]]  # of a legend

# In inches, for text of 10 points.
_LEAST_WIDTH, _LEAST_PANEL_WIDTH = 5.2, 2.0
_PANEL_HEIGHTS = (1.8, 2.7)


@dataclass
class Row:
    """Panels that share a title. A narrow figure wraps them.

    A figure has one caption and one legend, which say each thing of its rows' once.
    """

    title: str
    caption: str
    remarks: list[str]  # follow the caption, and are printed where there is none
    panels: int
    columns: int
    paint: Callable[[list[Axes]], Entries]
    panel_width: float = 3.2


def _inches(text: str, font: FontProperties) -> float:
    """The width of the longest line, with a little to spare for hinting."""
    lines = text.splitlines() or [""]
    sizes = (text_to_path.get_text_width_height_descent(line, font, False) for line in lines)
    return 1.04 * max(size[0] for size in sizes) / 72


def _wrapped(text: str, font: FontProperties, width: float) -> str:
    lines, count = text, len(text)
    while count > 1 and (found := _inches(lines, font)) > width:
        count = max(1, min(count - 1, math.ceil(count * width / found)))
        lines = textwrap.fill(text, count)
    return lines


def _fit(text: Text, width: float) -> float:
    """Wrap a text, which is never read as mathematics, and return its height."""
    lines = _wrapped(text.get_text(), text.get_fontproperties(), width)
    text.set(text=lines, parse_math=False)
    return (
        (1.25 * len(lines.splitlines()) + bool(lines)) * text.get_fontproperties().get_size() / 72
    )


def _height(legend: Legend | None) -> float:
    figure: Any = legend and legend.figure
    return legend.get_window_extent().height / figure.dpi if legend else 0


def add_legend(owner: Axes | SubFigure, entries: Entries, width: float, **options: Any) -> Legend:
    """A legend no wider than `width` inches. Below a row of panels it takes several columns."""
    font = FontProperties(size=mpl.rcParams["legend.fontsize"])
    gaps = ("legend.handlelength", "legend.handletextpad", "legend.columnspacing")
    around = sum(mpl.rcParams[gap] for gap in gaps) * font.get_size() / 72  # type: ignore[index]
    texts = [_wrapped(text, font, width - around) for _, text in entries]
    widths = np.array([_inches(text, font) + around for text in texts])
    columns = len(texts) if isinstance(owner, SubFigure) else 1
    while columns > 1 and sum(each.max() for each in np.array_split(widths, columns)) > width:
        columns -= 1
    handles = [handle for handle, _ in entries]
    # matplotlib skips a label that starts with an underscore, so the texts come afterwards.
    legend = owner.legend(handles, ["-"] * len(texts), ncols=columns, **options)
    for artist, text in zip(legend.get_texts(), texts, strict=True):
        artist.set(text=text, parse_math=False)
    return legend


def legend_below(axes: Axes) -> None:
    """Name one panel's lines below its axis."""
    axes.legend(loc="upper center", bbox_to_anchor=(0.45, 0), borderaxespad=4.2, frameon=False)


def _text_scale() -> float:
    return FontProperties(size=mpl.rcParams["axes.labelsize"]).get_size() / 10


def framed(
    part: SubFigure, panels: Sequence[Axes], title: str, caption: str, entries: Entries
) -> float:
    """Fit the words around panels that are drawn, and return the height that it all needs."""
    width = part.figure.get_figwidth()
    lines, columns = panels[0].get_gridspec().get_geometry()  # type: ignore[union-attr]
    least, most = (height * _text_scale() for height in _PANEL_HEIGHTS)
    inside, height = width / columns - 0.7, float(np.clip(0.78 * width / columns, least, most))
    around = np.zeros(lines * columns)
    for place, axes in enumerate(panels):
        for text in axes.get_legend().get_texts() if axes.get_legend() else ():  # type: ignore[union-attr]
            _fit(text, inside - 0.4)
        around[place] = _fit(axes.title, inside) + _height(axes.get_legend())
        _fit(axes.xaxis.label, inside)
    for axes in part.axes:
        _fit(axes.yaxis.label, height - 0.4)
        for axis in (axes.xaxis, axes.yaxis):
            # Later ticks copy these, which are made while our style holds.
            axis.get_major_ticks(1), axis.get_minor_ticks(1)
    above = _fit(part.suptitle(title), width - 0.2) if title else 0
    height = above + (height + around.reshape(lines, columns).max(axis=1)).sum() + 0.15
    if not (caption or entries):
        return height
    # The caption is the legend's title, so there has to be a legend.
    legend = add_legend(
        part,
        entries or [(Line2D([], [], linestyle="none"), "")],
        width,
        loc="outside lower center",
        frameon=False,
        title=caption,
        title_fontsize=mpl.rcParams["legend.title_fontsize"] or mpl.rcParams["legend.fontsize"],
    )
    legend.get_title().set(alpha=0.7, multialignment="center")
    _fit(legend.get_title(), width - 0.3)
    return height + _height(legend)


def _panels(part: SubFigure, row: Row, width: float) -> list[Axes]:
    most = int(np.clip(width / (_LEAST_PANEL_WIDTH * _text_scale()), 1, row.columns))
    lines = math.ceil(row.panels / most)
    grid = part.add_gridspec(lines, math.ceil(row.panels / lines))
    return [part.add_subplot(grid[place]) for place in range(row.panels)]


def draw(rows: Sequence[Row], width: float | None = None) -> Figure:
    """A figure as high as its rows need. Its width is the given one, the user's, or its own."""
    with style.paper_style():
        natural = max(_LEAST_WIDTH, *(row.columns * row.panel_width for row in rows))
        width = width or style.rc("figure.figsize", [natural * max(_text_scale(), 1)])[0]
        figure = style.NotebookFigure(figsize=(width, 4 * len(rows)), layout="constrained")
        grid = figure.add_gridspec(len(rows), 1, hspace=0)
        parts = [figure.add_subfigure(grid[place]) for place in range(len(rows))]
        panels = [_panels(part, row, width) for part, row in zip(parts, rows, strict=True)]
        painted = (row.paint(own) for row, own in zip(rows, panels, strict=True))
        keys = {text: handle for entries in painted for handle, text in entries}
        remarks = list(dict.fromkeys(remark for row in rows for remark in row.remarks))
        caption = sentences([*dict.fromkeys(row.caption for row in rows), *remarks])
        heights = [
            framed(part, own, row.title, "", [])
            for part, own, row in zip(parts[:-1], panels, rows, strict=False)
        ]
        entries = [(handle, text) for text, handle in keys.items()]
        heights.append(framed(parts[-1], panels[-1], rows[-1].title, caption, entries))
        grid.set_height_ratios(heights)
        figure.set_figheight(sum(heights))
    return figure


def draw_into(rows: Sequence[Row], all_axes: Sequence[Axes]) -> None:
    """Draw on the user's axes, with each row's legend in its first panel."""
    free = iter(all_axes)
    with style.paper_style():
        for row in rows:
            panels = [next(free) for _ in range(row.panels)]
            earlier = list(zip(*panels[0].get_legend_handles_labels(), strict=True))
            if entries := row.paint(panels):
                # A curve and its forecast have one label.
                once = {text: handle for handle, text in reversed(earlier)}
                entries = [*((once[text], text) for text in reversed(once)), *entries]
                add_legend(panels[0], entries, panels[0].bbox.width / panels[0].figure.dpi)
