"""`krbench report`: one HTML page on a folder of stored trials."""

from krbench._cli.arguments import Arguments, Verb
from krbench._cli.verbs.stored import selection, value_of


def _run(arguments: Arguments) -> int:
    asked = selection(arguments, ["target"], filters=False)
    from krbench._report.page import report

    target = value_of(asked.options.get("target", "null"))
    print(f"Report: {report(asked.folder, target=target)}")
    return 0


VERB = Verb("report", "[DIR] [target=MSE]", "one HTML page on all in DIR (default: runs)", _run)
