"""Formats that are not read, told by their first bytes so that the refusal can name them."""

import re

from krbench.data._limits import Unreadable

HEAD_BYTES = 512

_CONVERT = "Save the table as CSV or Parquet."
_UNPACK = "Unpack it, and give the file that holds the table."
_FORMATS = (
    (rb"\xd0\xcf\x11\xe0", "an old Excel workbook (.xls), or a locked one", "Save it as xlsx."),
    (rb"PK\x03\x04.{26}mimetypeapplication/vnd.oasis", "an OpenDocument file (.ods)", _CONVERT),
    (rb".{257}ustar {0,2}\0", "a tar archive (.tar, .tgz)", _UNPACK),
    (rb"7z\xbc\xaf", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"\x89HDF|CDF[\x01\x02]", "an HDF5 or NetCDF file", _CONVERT),
    (rb"ARROW1\0", "a Feather or Arrow file", _CONVERT),
    (rb"SQLite format 3\0", "an SQLite database", _CONVERT),
    (rb"\x80[\x02-\x05]", "a pickle", _CONVERT),
    (rb"RD[AX]\d\n|X\n\0\0\0", "an R data file (.rds, .RData)", _CONVERT),
    (rb"<stata_dta>", "a Stata file", _CONVERT),
    (rb"\$FL[23]@", "an SPSS file", _CONVERT),
    (rb'\s*\[\s*\{|\s*\{\s*"[^\n]*(\n[\s{]|\n?\Z)', "JSON", _CONVERT),
)


def refuse_foreign(head: bytes) -> None:
    for signature, name, remedy in _FORMATS:
        if re.match(signature, head, re.DOTALL):
            raise Unreadable(f"it is {name}, which is not read.", remedy)
