"""`krbench leaderboard`: the shipped results of the suite, with a folder's models beside them."""

import textwrap

from krbench._base.files import write_whole
from krbench._cli.arguments import Arguments, Verb
from krbench._cli.verbs.stored import selection

_HELP = """\
usage: krbench leaderboard [DIR] [KEY=VALUE ...]

Rank the shipped results of experiment=suite at each n. It computes and downloads nothing. With
DIR, the models stored there under the suite's protocol stand beside them. It writes
leaderboard.csv, .tex, .png and .html in DIR, or else in runs.

  metric     test_mse (default), test_crps, test_nlpd, coverage or seconds
  reference  the model that the others are tested against (default: the best)"""


def _run(arguments: Arguments) -> int:
    asked = selection(arguments, ["metric", "reference"], filters=False)
    from krbench._analysis.leaderboard import Leaderboard
    from krbench._analysis.text import aligned, legend
    from krbench._report import standings

    has_folder = len(arguments.overrides) > len(asked.options)
    board = Leaderboard(asked.folder if has_folder else None, **asked.options)
    for title, ranks in board.ranks.items():
        print(f"{title}. {standings.rank_title(ranks)}")
        print(*aligned(standings.rank_matrix(ranks)), "", sep="\n")
    marks = legend(board.rows.itertuples(), board.overall.reference)
    remarks = [("warning: " * note.warning) + note.text for note in board.notes]
    print("* is the best.", *marks, *(textwrap.fill(text, 100) for text in remarks), sep="\n")
    print(flush=True)  # the figures take longer

    from krbench._figures import ranks as figure
    from krbench._figures import style
    from krbench._report import latex, leaderboard, page
    from krbench._results.export import write_csv

    files = [asked.folder / f"leaderboard.{kind}" for kind in ("csv", "tex", "png", "html")]
    write_csv(board.rows, files[0])
    write_whole(files[1], latex.of_ranks(board.overall))
    style.save(figure.draw(board.overall, board.entered), files[2])
    page.write_page(files[3], leaderboard.as_page(board))
    print(*(f"Wrote {file}" for file in files), sep="\n")
    return 0


VERB = Verb("leaderboard", "[DIR]", "the shipped ranks, and those of DIR's models", _run, _HELP)
