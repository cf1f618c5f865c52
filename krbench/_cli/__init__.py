"""The command line: arguments in, an exit status out."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from krbench import KrbenchError, __version__
from krbench._cli import interrupt
from krbench._cli.arguments import parse_arguments
from krbench._cli.help import help_text
from krbench._cli.verbs import VERBS


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours
        _spare_full_collections()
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


def _spare_full_collections() -> None:
    """Each walks every object of torch and pandas: a second in all, while importing and at exit."""
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 200)
    atexit.register(gc.freeze)


def _dispatch(argv: list[str]) -> int:
    arguments = parse_arguments(argv, VERBS)
    verb = VERBS[arguments.verb]
    if arguments.help:
        print(verb.help or help_text(arguments.config_dir))
    elif arguments.version:
        print(f"krbench {__version__}")
    else:
        return verb.run(arguments)
    return 0
