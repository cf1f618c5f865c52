"""The jobs of experiment=suite, whose sets are of two kinds and whose rivals may be absent."""

from collections.abc import Collection, Iterable, Iterator

from krbench._base import checks
from krbench._base.notes import log
from krbench._cli.job import registry
from krbench._cli.overrides import Choice


def routed(combinations: Iterable[list[Choice]], typed: Collection[str]) -> Iterator[list[Choice]]:
    """Each set gets its own `data`. A typed `data` keeps the recipe's sets of that kind."""
    from krbench._run.benchmark import DATA

    kinds, absent = {each.name for each in DATA.values()}, dict[str, str]()
    for choices in combinations:
        values = {each.key: each.value for each in choices}
        if "estimator" not in typed:
            name = values["estimator"]
            if remedy := getattr(registry("estimator")[name], "_lacking", str)():
                absent[name] = remedy
                continue
        if "data" not in typed:
            kind = DATA[checks.choice("data.set", values["data.set"], DATA)].name
            yield [Choice("data", kind, f"data={kind}", False), *choices]
        elif "data.set" in typed or values["data"] not in kinds - {DATA[values["data.set"]].name}:
            yield choices
    for name, remedy in absent.items():
        log.warning(f"Going on without estimator={name}: {remedy}")
