"""The verbs. Each file imports its heavy parts only when it runs, so that --help is quick."""

from krbench._cli.verbs import report, reproduce, run

VERBS = {verb.name: verb for verb in (run.MEASURE, run.FORECAST, report.VERB, reproduce.VERB)}
