"""The verbs. Each file imports its heavy parts only when it runs, so that --help is quick."""

from krbench._cli.verbs import compare, leaderboard, list, plot, report, reproduce, run

_READERS = (compare.VERB, leaderboard.VERB, report.VERB, plot.VERB, list.VERB)
VERBS = {verb.name: verb for verb in (run.MEASURE, run.FORECAST, *_READERS, reproduce.VERB)}
