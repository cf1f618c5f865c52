"""The look that all figures share where the user's rcParams set none, and saving them."""

import io
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from krbench._base.errors import bad_value
from krbench._base.files import as_path, write_whole

# Okabe and Ito's colours without yellow, then mostly Paul Tol's. With so many, colour alone
# cannot serve every reader, so each has a marker too.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#332288", "#888888", "#117733"),
    *("#44AA99", "#8C564B", "#AA4499", "#EE3377", "#6699CC", "#DDCC77"),
)
MARKERS = "os^DvPh<>dXp"
GREY = "#555555"

# Sizes of text are relative, so that they follow font.size.
_DRAWING = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "figure.titlesize": "medium",
    "grid.color": "0.92",
    "grid.linewidth": 0.6,
    "legend.columnspacing": 1.0,
    "legend.fontsize": "small",
    "legend.handlelength": 2.4,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.35,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.5,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
}
_SAVING = {"savefig.dpi": 200, "pdf.fonttype": 42, "svg.hashsalt": "krbench"}
# Dates are left out, so that the same table gives the same file.
_METADATA: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


class NotebookFigure(Figure):
    """A figure that a notebook shows although pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return image(self, "png", dpi=110)


def rc(key: Any, ours: Any = None) -> Any:
    """The user's value, if it is not matplotlib's default; otherwise `ours`."""
    return ours if mpl.rcParams[key] == mpl.rcParamsDefault[key] else mpl.rcParams[key]


def _users_first(ours: dict[str, Any]) -> Any:
    return {key: rc(key, value) for key, value in ours.items()}


def paper_style() -> AbstractContextManager[None]:
    # TeX would read users' names as commands, and refuse the Greek letters.
    return mpl.rc_context(_users_first(_DRAWING) | {"text.usetex": False})


def colours() -> list[Any]:
    cycle = rc("axes.prop_cycle")
    return list(cycle.by_key().get("color", COLOURS) if cycle else COLOURS)


def look(index: int) -> dict[str, Any]:
    """A colour and a marker. When the colours come round again, they get other markers."""
    palette, turns = colours(), index // len(MARKERS)
    marker = MARKERS[(index + turns) % len(MARKERS)]
    return {"color": palette[index % len(palette)], "marker": marker}


def image(figure: Figure, kind: str, dpi: int | None = None, stamp: str = "") -> bytes:
    content = io.BytesIO()
    # Our own figures are laid out to fit their width, which a tight box would change.
    box = {"savefig.bbox": None} if isinstance(figure, NotebookFigure) else {}
    with mpl.rc_context(_users_first(_SAVING) | box):
        metadata = _METADATA[kind] | ({"Comment": stamp} if stamp else {})
        figure.savefig(content, format=kind, dpi=dpi, metadata=metadata)
    return content.getvalue()


def image_path(path: object) -> Path:
    result = as_path("path", path)
    if result.suffix[1:].lower() not in _METADATA:
        raise bad_value("path", path, "end it in .png, .pdf or .svg.")
    return result


def save(figure: Figure, path: Path, stamp: str = "") -> None:
    """A PNG file can hold a `stamp`."""
    write_whole(path, image(figure, image_path(path).suffix[1:].lower(), stamp=stamp))
