"""`krbench report`: one HTML page on a folder of stored trials."""

from krbench._base.errors import KrbenchError
from krbench._cli.arguments import Arguments, Verb


def _run(arguments: Arguments) -> int:
    if len(folders := arguments.overrides or ["runs"]) > 1:
        raise KrbenchError("report takes one folder, as in: krbench report runs")
    from krbench._report.page import report

    print(f"Report: {report(folders[0])}")
    return 0


VERB = Verb("report", "[DIR]", "one HTML page on all that DIR holds (default: runs)", _run)
