"""The leaderboard as one HTML page."""

import json

from krbench._analysis.labels import counted
from krbench._analysis.leaderboard import Leaderboard
from krbench._analysis.text import NO_VALUE, number
from krbench._figures import leaderboard, ranks
from krbench._report import standings
from krbench._report.page import page
from krbench._report.sections import Section


def _time(board: Leaderboard) -> Section:
    times = leaderboard.times(board)
    cells = times["seconds"].map(lambda value: number(value, 2))
    cells += times["elsewhere"].map({True: " §", False: ""})
    table = times.assign(cell=cells).pivot(index="model", columns="n", values="cell")
    table = table.loc[board.overall.order].add_prefix("n = ").fillna(NO_VALUE).reset_index()
    text = (
        f"The median seconds to fit and to predict, on {counted([board.threads], 'thread')} of "
        f"{board.processor}. § marks times that are not known to be from that machine."
    )
    return Section("Error against time", text, [table], [leaderboard.against_time(board, times)])


def _origin(board: Leaderboard) -> Section:
    versions = sorted(
        {pair for text in set(board.shipped["versions"]) for pair in json.loads(text).items()}
    )
    machines = board.shipped.groupby(["processor", "threads"]).size().reset_index(name="rows")
    text = (
        f"The shipped rows were made by: {', '.join(sorted(set(board.shipped['command'])))}\n\n"
        f"Versions: {'; '.join(map(' '.join, versions))}.\n\n"
        "Pretrained models, such as TabPFN, were not run."
    )
    return Section("Where the rows come from", text, [machines])


def as_page(board: Leaderboard) -> str:
    sections = [
        Section(
            title,
            f"{standings.rank_title(each)} {standings.key(each)}",
            [standings.rank_matrix(each)],
            [ranks.draw(each, board.entered)],
            [note.text for note in (board.notes if each is board.overall else each.notes)],
        )
        for title, each in board.ranks.items()
    ]
    sections += [_time(board), Section("Each set", figures=leaderboard.by_set(board))]
    models, sets = ({getattr(m, key) for m in board.models} for key in ("name", "data"))
    extent = f"{counted([len(models)], 'model')} on {counted([len(sets)], 'set')}."
    return page([], title="krbench leaderboard", extent=extent, leading=[*sections, _origin(board)])
