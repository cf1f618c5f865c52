"""`krbench compare`: who wins on each stored data set, and how surely."""

import textwrap

from krbench._base.files import remove_stale, write_whole
from krbench._base.notes import Note
from krbench._cli.arguments import Arguments, Verb
from krbench._cli.verbs.stored import FILTER, selection, value_of

_FILES = ("compare.csv", "compare.tex", "ranks.csv", "ranks.tex", "ranks.png")
_HELP = f"""\
usage: krbench compare [DIR] [KEY=VALUE ...]

Compare the models stored in DIR (default: runs), and write compare.csv and compare.tex there.
Several data sets also give ranks.csv, ranks.tex and ranks.png.

  n          a size, or all (default: the largest that a data set's models share)
  metric     a column in which lower is better, or coverage (default: test_mse)
  reference  the model that the others are tested against (default: the best)

{FILTER}"""


def _run(arguments: Arguments) -> int:
    asked = selection(arguments, ["n", "metric", "reference"])
    from krbench._analysis import compare, ranks
    from krbench._analysis.text import aligned, legend
    from krbench._figures import style
    from krbench._figures.ranks import draw
    from krbench._report import latex, standings
    from krbench._results.export import remove_table, write_csv

    size = value_of(asked.options.pop("n", "null"))
    compared = compare.comparison(asked.table(), size, **asked.options)
    ranked = ranks.Ranks(compared.all_models, compared.metric, compared.reference)
    notes, files = compared.remarks(), [asked.folder / name for name in _FILES]
    write_csv(compared.rows[compare.COLUMNS], files[0])
    write_whole(files[1], latex.of_comparison(compared))
    blocks = [[heading, *aligned(table)] for _, heading, table in standings.contests(compared)]
    if len(ranked.shown):
        write_csv(ranked.rows[ranks.COLUMNS], files[2])
        write_whole(files[3], latex.of_ranks(ranked))
        style.save(draw(ranked), files[4])
        blocks.append([standings.rank_title(ranked), *aligned(standings.rank_matrix(ranked))])
        blocks[-1] += ["* is the best.", *legend(ranked.shown.itertuples(), ranked.reference)]
        notes += ranked.notes
    else:
        notes += [Note(ranks.NO_RANKS)] * (compared.paired and compared.rows["data"].nunique() > 1)
        remove_table(files[2])
        for stale in files[3:]:
            remove_stale(stale)
        del files[2:]

    remarks = [("warning: " * note.warning) + note.text for note in dict.fromkeys(notes)]
    if (compared.rows["verdict"] == "tied").any():
        against = compared.reference or "the best"
        remarks.append(f"Tied means not told apart from {against} at the 5% level. It may differ.")
    blocks += [[textwrap.fill(text, 100) for text in remarks], [f"Wrote {file}" for file in files]]
    print(*("\n".join(block) for block in blocks), sep="\n\n")
    return 0


VERB = Verb("compare", "[DIR] [KEY=VALUE ...]", "who wins at which n, and how surely", _run, _HELP)
