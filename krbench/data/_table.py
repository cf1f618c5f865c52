"""Public tables as their authors saved them, with words and gaps, read as a user's file is."""

import tomllib
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import ClassVar

from krbench._base import checks
from krbench.data._download import from_github
from krbench.data._examples import Examples
from krbench.data._own import File, _OwnData

_LISTING = tomllib.loads(Path(__file__).with_name("_table_sets.toml").read_text(encoding="utf-8"))
SETS = _LISTING["sets"]


@dataclass(frozen=True)
class Table(_OwnData):
    """One of eighteen real tables, kept in `data_dir/tables/<set>/` and downloaded on first use.

    set: its name, such as `diamonds`, `ames` or `houses`.
    drop: columns to leave out, besides those that the set always leaves out.
    split: five folds `rotate` over the trials. `fixed` and `last` are as for `File`.
    keep, missing, classes, categorical, group: as for `File`.
    """

    name: ClassVar[str] = "table"

    set: str | None = None
    _: KW_ONLY
    split: str | int = "rotate"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("set", checks.required_choice, SETS)

    def _read(self, data_dir: Path) -> Examples:
        entry = SETS[self.set]
        repo, path = entry["repo"], entry["path"]
        file = data_dir / "tables" / str(self.set) / Path(path).name
        from_github(file, repo, _LISTING["commits"][repo], path, entry["sha256"])
        shared = {field.name: getattr(self, field.name) for field in fields(_OwnData)}
        shared["drop"] = [*entry["drop"], *shared["drop"]]
        read = File(file, target=entry["target"], **shared)._read(data_dir)
        about = {"source": f"{path} of github.com/{repo}", "credit": entry["credit"]}
        # How the file was decoded is no news for a file whose checksum is known.
        notes = tuple(note for note in read.notes if not note.text.startswith("data.path="))
        return replace(read, notes=notes, about={**read.about, **about})
