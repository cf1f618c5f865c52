"""Tabulars to `\\input` in a table of the user's, under comments on what its caption should say."""

import re
from collections.abc import Iterable

import pandas as pd

from krbench._analysis.compare import Comparison
from krbench._analysis.labels import metric_name, printable
from krbench._analysis.ranks import Ranks
from krbench._analysis.text import NO_VALUE, Bold
from krbench._report import standings

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {char: f"{{{char}}}" for char in "[*"}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_SIGNS = {"-": "$-$", "±": r"$\pm$", "†": r"$^\dagger$", "‡": r"$^\ddagger$", "?": "$^?$"}
_LATEX |= {"†": r"\dag{}", "‡": r"\ddag{}"}


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(str.maketrans(_LATEX)))


def _value(cell: str) -> str:
    text = re.sub(r"e\+?(-?)0*(\d+)", r"$\\times$10\\textsuperscript{\1\2}", cell)
    text = text if cell == NO_VALUE else text.translate(str.maketrans(_SIGNS))
    return rf"\textbf{{{text}}}" if isinstance(cell, Bold) else text


def _file(remarks: Iterable[str], matrices: Iterable[pd.DataFrame]) -> bytes:
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {_escaped(text)}" for text in remarks)]
    for matrix in matrices:
        heads = [_escaped(name) for name in matrix.columns]
        if len(heads) > standings.MOST_WIDE_COLUMNS:
            heads = [r"\shortstack{" + head.replace(", ", r"\\") + "}" for head in heads]
        body = [[_escaped(name), *map(_value, row)] for name, *row in matrix.to_numpy()]
        head, *rows = (" & ".join(cells) + r" \\" for cells in (heads, *body))
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(heads) - 1)}}}", r"\toprule", head]
        lines += [r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines).encode(errors="backslashreplace")


def of_comparison(comparison: Comparison) -> bytes:
    intro = f"Mean {metric_name(comparison.metric)}, with any standard error."
    remarks = [intro, standings.key(comparison), *(note.text for note in comparison.remarks())]
    return _file(remarks, standings.matrices(comparison))


def of_ranks(ranks: Ranks) -> bytes:
    remarks = [standings.rank_title(ranks), standings.key(ranks), *(n.text for n in ranks.notes)]
    return _file(remarks, [standings.rank_matrix(ranks)])
