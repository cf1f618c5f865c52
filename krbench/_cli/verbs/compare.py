"""`krbench compare`: who wins on each stored data set, and how surely."""

import textwrap

from krbench._base.files import remove_stale, write_whole
from krbench._cli.arguments import Arguments, Verb
from krbench._cli.verbs.stored import FILTER, request, value_of

_HELP = f"""\
usage: krbench compare [DIR] [KEY=VALUE ...]

Compare the models stored in DIR (default: runs), and write compare.csv and compare.tex there.
Several data sets also give ranks.csv and ranks.png.

  n          a size, or all (default: the largest that a data set's models share)
  metric     a column in which lower is better (default: test_mse)
  reference  the model that the others are compared with (default: the best)

{FILTER}"""


def _run(arguments: Arguments) -> int:
    asked = request(arguments, ["n", "metric", "reference"])
    from krbench._analysis.compare import COLUMNS, NO_RANKS, Comparison, comparison
    from krbench._analysis.text import aligned
    from krbench._figures import style
    from krbench._report import standings
    from krbench._report.sections import ranks_figure
    from krbench._results.export import remove_table, write_csv

    size = value_of(asked.options.pop("n", "null"))
    compared = comparison(asked.table(), size, **asked.options)
    remarks = [("warning: " * note.warning) + note.text for note in compared.remarks()]
    remarks += [standings.TIED] * (compared.paired and not compared.reference)
    files = [asked.folder / f for f in ("compare.csv", "compare.tex", "ranks.csv", "ranks.png")]
    write_csv(compared.rows[COLUMNS], files[0])
    write_whole(files[1], standings.latex(compared).encode(errors="backslashreplace"))
    every_size = Comparison(compared.all_models, compared.metric, "all")
    if figure := ranks_figure(every_size):
        write_csv(every_size.ranks(), files[2])
        style.save(figure, files[3])
    else:
        remarks += [NO_RANKS] * (compared.paired and compared.rows["data"].nunique() > 1)
        remove_table(files[2])
        remove_stale(files[3])
        del files[2:]

    for _, heading, table in standings.contests(compared):
        print(heading, *aligned(table), "", sep="\n")
    print(*(textwrap.fill(text, 100) for text in remarks), "", sep="\n")
    print(*(f"Wrote {file}" for file in files), sep="\n")
    return 0


VERB = Verb("compare", "[DIR] [KEY=VALUE ...]", "who wins at which n, and how surely", _run, _HELP)
