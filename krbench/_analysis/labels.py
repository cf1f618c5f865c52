"""Names for curves and data sets: enough to tell them apart, and no more."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from pathlib import PurePath
from typing import Any, TypeVar

from krbench._results.columns import COMPONENTS, DERIVED, GRID, IMPLIED, NAMES, column

Settings = dict[str, Any]  # by column, most telling first; None where one does not apply
Label = dict[str, str]  # by column, the words that name its value
_Item = TypeVar("_Item")
_OF_MODEL = ("kernel.", "estimator.")


def metric_name(metric: str, units: str = "") -> str:
    about = column(metric)
    return (about.label or printable(metric)) + (f" ({units})" if units and about.squared else "")


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def shown(value: object, digits: int = 4) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        whole = value.is_integer() and abs(value) < 1e9
        return str(int(value)) if whole else f"{value:.{digits}g}"
    return printable(str(value))


def shown_apart(values: Iterable[object]) -> dict[object, str]:
    """Each value with as few digits as tell them all apart."""
    unique = set(values)
    for digits in range(3, 18):
        texts = {value: shown(value, digits) for value in unique}
        if len(set(texts.values())) == len(unique):
            break
    return texts


def span(values: Iterable[Any]) -> str:
    least, *rest = sorted(set(values))
    return shown(least) + (f" to {shown(rest[-1])}" if rest else "")


def counted(counts: Iterable[int], noun: str) -> str:
    text = span(counts)
    return f"{text} {noun}{'' if text == '1' else 's'}"


def grouped(items: Iterable[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _owner(settings: Settings, key: str) -> object:
    """The component that a setting belongs to: `scale` of one kernel is not that of another."""
    component = "estimator" if key == "decomposition" else key.partition(".")[0]
    return None if component == key else settings.get(component)


def _model(settings: Settings) -> tuple[object, object]:
    return settings.get("kernel"), settings.get("estimator")


def _short_name(key: str, keys: Sequence[str]) -> str:
    name = key.rpartition(".")[2]
    clashes = sum(other.rpartition(".")[2] == name for other in keys if other != "d") > 1
    return key if clashes or key.partition(".")[0] not in COMPONENTS else name


def _was_varied(key: str, peers: Sequence[Settings]) -> Callable[[Settings], bool]:
    """Whether the user gave this setting of a curve another value among its peers."""
    taken, unset = defaultdict(set), set()
    for settings in peers:
        if settings[key] is not None:
            taken[_owner(settings, key)].add(settings[key])
        elif key.startswith(_OF_MODEL):  # some are empty at their default
            unset.add(_model(settings))
    return lambda settings: len(taken[_owner(settings, key)]) > 1 or _model(settings) in unset


def _tells_apart(key: str, alike: Sequence[Settings]) -> bool:
    """Where another estimator lacks the setting, the estimators' names are enough."""
    having = {each.get("estimator") for each in alike if each[key] is not None}
    rivals = [each for each in alike if key.startswith("data") or each.get("estimator") in having]
    return len({each[key] for each in rivals}) > 1


def labels(
    all_settings: Sequence[Settings],
    always: Iterable[str],
    elsewhere: Sequence[Settings] = (),
    derived: Collection[str] = DERIVED,
) -> list[Label]:
    """Name the keys in `always`, those the user varied, and any still needed to tell two apart.

    A model's setting counts as varied also if it has another value in `elsewhere`. One in
    `derived` never does, since the user may not have given it.
    """
    keys, always = list(all_settings[0]), set(always)
    result: list[Label] = [{} for _ in all_settings]
    alike = [list(zip(all_settings, result, strict=True))]  # in every key so far
    for key in keys:
        given = key not in derived
        peers = [*all_settings, *(elsewhere if given and key.startswith(_OF_MODEL) else ())]
        varied, texts = _was_varied(key, peers), shown_apart(each[key] for each in peers)
        prefix = "" if key in COMPONENTS else f"{_short_name(key, keys)}="
        for group in alike:
            needed = key in always or _tells_apart(key, [settings for settings, _ in group])
            for settings, label in group:
                if settings[key] is not None and (needed or (given and varied(settings))):
                    label[key] = prefix + texts[settings[key]]
        alike = [same for group in alike for same in grouped(group, lambda pair: pair[0][key])]  # noqa: B023
    return result


def curve_labels(
    all_settings: Sequence[Settings],
    elsewhere: Sequence[Settings],
    also: Iterable[str],
    derived: Collection[str],
) -> list[Label]:
    """Labels for one data set's curves, which no other model has in `elsewhere`."""
    decays = any(settings.get("ridge_decay") for settings in (*all_settings, *elsewhere))
    always = [*COMPONENTS, *(GRID if decays else ("n", "ridge")), "n/d", *also]
    result = labels(all_settings, always, elsewhere, derived)
    for settings, label in zip(all_settings, result, strict=True):
        for pair in IMPLIED.keys() & settings.items():
            label.pop(IMPLIED[pair], None)
    return result


def _as_titled(settings: Settings) -> Settings:
    """A data set that has a name needs nothing else, but its digest if another has that name."""
    if name := next(filter(None, map(settings.get, NAMES)), None):
        digest = {"data_digest": settings["data_digest"]} if "data_digest" in settings else {}
        return dict.fromkeys(settings) | {"data": shown(name, 12)} | digest
    return {
        key: PurePath(str(value)).name if value and key.endswith("path") else value
        for key, value in settings.items()
    }


def data_titles(all_settings: Sequence[Settings]) -> list[str]:
    """Data sets by name, file and settings, and by digest where those are the same."""
    short = [_as_titled(settings) for settings in all_settings]
    always = ["data", "data.path", "data.target"]
    if any(settings.get("data.classes") not in (None, "all", "auto") for settings in short):
        always.append("data.classes")
    return [joined(label) for label in labels(short, always)]


def common(all_labels: Sequence[Label]) -> Label:
    first, *rest = all_labels
    return {key: text for key, text in first.items() if all(text == o.get(key) for o in rest)}


def joined(label: Label, without: Iterable[str] = ()) -> str:
    skipped = set(without)
    return ", ".join(text for key, text in label.items() if key not in skipped)
