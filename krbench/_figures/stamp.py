"""Whether a saved figure is up to date, found without the second that drawing it would take."""

from contextlib import suppress
from pathlib import Path

import matplotlib as mpl
import xxhash

_PACKAGE = Path(__file__).parents[1]
_DRAWING_CODE = ("_figures", "_analysis", "_results")


def stamp(*inputs: object) -> str:
    """A hash of the inputs, our code that draws them, and matplotlib's version and settings."""
    settings = {key: mpl.rcParams[key] for key in mpl.rcParams if key != "backend"}
    result = xxhash.xxh3_128(repr((inputs, mpl.__version__, settings)).encode())
    for folder in _DRAWING_CODE:
        for source in sorted((_PACKAGE / folder).glob("*.py")):
            result.update(source.read_bytes())
    return result.hexdigest()


def bears(png: Path, stamp: str) -> bool:
    with suppress(OSError):
        return stamp.encode() in png.read_bytes()
    return False
