"""`krbench list`: a line for each stored experiment."""

from krbench._cli.arguments import Arguments, Verb
from krbench._cli.verbs.stored import selection


def _run(arguments: Arguments) -> int:
    folder = selection(arguments, [], filters=False).folder
    from krbench._report.listing import listing

    print(listing(folder))
    return 0


VERB = Verb("list", "[DIR]", "a line for each experiment that DIR holds", _run)
