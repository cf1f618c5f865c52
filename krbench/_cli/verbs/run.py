"""The verbs that run jobs: the plain command, which measures, and `forecast`."""

from krbench._cli.arguments import Arguments, Verb


def _run(arguments: Arguments) -> int:
    from krbench._cli.expand import expand

    sweep = expand(arguments.overrides, arguments.multirun, arguments.config_dir, arguments.verb)
    from krbench._cli.sweep import check_outputs, finish, run  # a refusal does not wait for pandas

    check_outputs(sweep)
    return finish(run(sweep))


MEASURE = Verb("", "[KEY=VALUE ...]", "measure test MSE, bias and variance against n", _run)
FORECAST = Verb("forecast", "[KEY=VALUE ...]", "predict the curves from a pilot sample", _run)
