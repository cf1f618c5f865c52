"""The command line: arguments in, an exit status out. Each verb imports only what it needs."""

import io
import os
import sys
from collections.abc import Sequence

from krbench import KrbenchError, __version__
from krbench._cli import interrupt
from krbench._cli.arguments import parse_arguments, split_verb


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the terminal may not be UTF-8
    try:
        with interrupt.promptly():
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except KrbenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(interrupt.MESSAGE, file=sys.stderr)
        return interrupt.STATUS
    except BrokenPipeError:  # as in `krbench | head`; Python would flush again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _dispatch(argv: list[str]) -> int:
    verb, rest = split_verb(argv)
    if verb == "reproduce":
        from krbench._cli.reproduce import main as reproduce

        return reproduce(rest)

    arguments = parse_arguments(rest)
    if arguments.help:
        from krbench._cli.help import help_text

        print(help_text(arguments.config_dir))
    elif arguments.version:
        print(f"krbench {__version__}")
    elif verb == "report":
        return _report(arguments.overrides)
    else:
        from krbench._cli.sweep import finish, run_overrides

        outcome = run_overrides(
            arguments.overrides,
            multirun=arguments.multirun,
            config_dir=arguments.config_dir,
            measure=verb != "forecast",
        )
        return finish(outcome)
    return 0


def _report(folders: list[str]) -> int:
    if len(folders) > 1:
        raise KrbenchError("report takes one folder, as in: krbench report runs")
    from krbench._report.page import report

    print(f"Report: {report(folders[0] if folders else 'runs')}")
    return 0
