"""What is too large to read, and the error for a file that cannot be read."""

from krbench._base.errors import KrbenchError
from krbench._base.memory import available_bytes, gigabytes

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_BYTES = 8 * 10**9  # decompressed, and again as float64
MAX_LINE_BYTES = 8 * 10**6
MAX_CLASSES = 1_000

_NEGLIGIBLE_BYTES = 2**24  # not worth asking the system about
_SMALLER = "Save a smaller table, or load it yourself and pass it to kb.data.Arrays."


class Unreadable(KrbenchError):
    """The cause is kept apart, for built-in sets that lack the setting which the remedy names."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause


def check_memory(what: str, size: float, remedy: str) -> None:
    if size > _NEGLIGIBLE_BYTES and size > (room := available_bytes()):
        needs = f"{what} needs {gigabytes(size)} of memory, and {gigabytes(room)} is free."
        raise Unreadable(needs, remedy)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise Unreadable(f"it expands past the limit of {gigabytes(MAX_BYTES)}.", _SMALLER)
    check_memory("reading it", 2 * size, _SMALLER)


def check_shape(rows: int, columns: int) -> None:
    for count, limit, unit in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise Unreadable(f"it has more than the limit of {limit:,} {unit}.", _SMALLER)
    check_bytes(8 * rows * columns)
