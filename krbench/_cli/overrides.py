"""KEY=VALUE in Hydra's grammar, extended so that any path or column name can be typed as it is."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from os.path import expanduser, lexists
from pathlib import Path
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override as Parsed
from hydra.errors import HydraException

from krbench._base.errors import KrbenchError, bad_value
from krbench._base.spelling import quote, typed
from krbench._cli.groups import GROUPS, check_option, options
from krbench._cli.limits import check_jobs

_OVERRIDE = re.compile(r"(\+{0,2})([\w./@-]+)=(.*)", re.DOTALL)
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_TOKEN = re.compile(rf"(?:^|(?<=[\[{{(,:]))\s*(?:{_QUOTED})|\\.|.", re.DOTALL)
_SWEEP_FUNCTION = re.compile(r"(range|choice|glob|sort|shuffle|interval)\s*\(.*\)")
_FOLDER_KEYS = ("out", "data_dir")
_COLUMN_LISTS = ("data.target", "data.drop", "data.keep")
_COLUMN_KEYS = (*_COLUMN_LISTS, "data.sheet", "data.group", "data.label")
_LIST_KEYS = ("n", "ridge", "ridge_decay", "extras", "data.classes", *_COLUMN_LISTS)


class Choice(NamedTuple):
    """One value of an override."""

    key: str
    value: Any
    word: str  # as it would be typed alone
    adds: bool  # written +KEY=VALUE, so the key need not exist


@dataclass(frozen=True)
class Override:
    plus: str
    key: str
    texts: list[str]  # each value of a sweep, or the only one, as it is spelled

    def choices(self) -> list[Choice]:
        """Reading the values is slow, so a sweep is counted by its texts first."""
        key, plus = self.key, self.plus
        return [Choice(key, _value(key, t), f"{plus}{key}={t}", bool(plus)) for t in self.texts]


def by_key(words: Iterable[str]) -> dict[str, str]:
    """As in Hydra, the last value given for a key holds."""
    return {split_override(word)[1]: word for word in words}


def split_override(word: str) -> tuple[str, str, str]:
    """The plus signs, the key and the value's text."""
    if match := _OVERRIDE.fullmatch(word):
        return match[1], match[2], match[3]
    if word.startswith("~"):
        raise KrbenchError(f"{word}: a key cannot be deleted. Give it a value, as in KEY=null.")
    raise KrbenchError(
        f"{shlex.quote(word)}: this is not KEY=VALUE. "
        "Put quotes round a setting that holds spaces, as in 'n=[10, 20]'."
    )


def parse_override(word: str, multirun: bool, config_dir: Path | None = None) -> Override:
    plus, key, text = split_override(word)
    texts = _items(text)
    if _is_path(key):
        # Its commas separate a sweep only where one is asked for and no file has the whole name.
        if key in _FOLDER_KEYS or not multirun or lexists(expanduser(text)):  # noqa: PTH111
            texts = [text]
    elif len(texts) == 1 and _SWEEP_FUNCTION.fullmatch(text):
        texts = _expand(key, text, config_dir)
    if texts != [text] and not multirun:
        ways = ["add -m to run one job for each value"]
        if key in _LIST_KEYS:
            as_list = shlex.quote(f"{key}=[{','.join(texts)}]")
            ways.append(f"write {as_list} for a list")
        if key in _COLUMN_KEYS:
            ways.append(f"write {typed(key, text)} for one name")
        raise bad_value(key, text, ", or ".join(ways) + ".")
    for text in texts:
        if key in GROUPS and (name := _value(key, text)) is not None:
            check_option(key, name, config_dir)
    return Override(plus, key, texts)


def for_hydra(word: str) -> str:
    """One of Hydra's own settings, quoted if Hydra would not read it as a single value."""
    plus, key, text = split_override(word)
    parsed = _parse(text)
    return word if parsed and not parsed.is_sweep_override() else f"{plus}{key}={quote(text)}"


def _is_path(key: str) -> bool:
    return key in _FOLDER_KEYS or key.endswith("path")


def _items(text: str) -> list[str]:
    """Split at the commas that stand outside brackets and quotes."""
    items, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "[{(") - (token in ")}]")
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    return [item.strip() for item in items] if len(items) > 1 and text != "," else [text]


def _expand(key: str, text: str, config_dir: Path | None) -> list[str]:
    parsed = _parse(text)
    texts: list[str] = []
    if parsed is None or not parsed.is_sweep_override():
        return [text]
    if text.startswith("glob"):
        names = list(options(key, config_dir)) if key in GROUPS else []
        texts = parsed.value().filter(names)  # type: ignore[union-attr]
    elif parsed.is_discrete_sweep() and getattr(parsed.value(), "step", 1) != 0:
        sweep: Any = parsed.value()
        if parsed.is_range_sweep():
            check_jobs((sweep.stop - sweep.start) / sweep.step, f"{key}={text}")
        texts = list(parsed.sweep_string_iterator())
    if not texts:
        raise bad_value(key, text, "this gives no list of values. Write A,B,C or range(4).")
    return texts


def _value(key: str, text: str) -> Any:
    parsed = _parse(text)
    if parsed and re.fullmatch(_QUOTED, text, re.DOTALL):
        return parsed.value()
    if key in GROUPS:  # a file may be called 2024.yaml
        return None if (key, text) == ("experiment", "null") else text
    if _is_path(key):
        return None if text == "null" else text
    if text.startswith("[") and text.endswith("]") and _is_balanced(text[1:-1]):
        inside = text[1:-1].strip()
        return [_value(key, item) for item in _items(inside)] if inside else []
    if key in _COLUMN_KEYS and not re.fullmatch(r"0|-?[1-9]\d*|null", text):
        return text  # a column may be called 1.50, 1e4, true or max(x)
    # What Hydra cannot read is text. The component that gets it knows what to ask for instead.
    return parsed.value() if parsed and not parsed.is_sweep_override() else text


def _is_balanced(text: str) -> bool:
    """False for the inside of `[a] b [c]`, which is a name and not a list."""
    depth = 0
    for token in _TOKEN.findall(text):
        depth += (token == "[") - (token == "]")
        if depth < 0:
            return False
    return depth == 0


def _parse(text: str) -> Parsed | None:
    try:
        return OverridesParser.create().parse_overrides([f"key={text}"])[0]
    except HydraException:
        return None
