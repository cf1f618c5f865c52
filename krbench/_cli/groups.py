"""Where the YAML files are, and which names each group offers."""

from pathlib import Path

from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.files import bundled_dir
from krbench._base.notes import log

# Each component's group, and the package that holds its registry.
COMPONENTS = {"data": "data", "kernel": "kernels", "estimator": "estimators"}
GROUPS = (*COMPONENTS, "experiment")


def options(group: str, config_dir: Path | None) -> dict[str, Path]:
    """The group's files by name: the bundled ones, then the user's."""
    found: dict[str, Path] = {}
    for root in filter(None, (bundled_dir(), config_dir)):
        for file in sorted((root / group).rglob("*.yaml")):
            found.setdefault(file.relative_to(root / group).as_posix().removesuffix(".yaml"), file)
    return found


def warn_of_unread_config(config_dir: Path | None) -> None:
    own = config_dir and config_dir / "config.yaml"
    if own and own.is_file() and own.read_bytes() != (bundled_dir() / own.name).read_bytes():
        log.warning(f"{own} is not read. Your own defaults go in a recipe, under experiment/.")


def check_option(group: str, name: object, config_dir: Path | None) -> None:
    files = options(group, config_dir)
    own = config_dir and config_dir / group / f"{name}.yaml"
    if str(name) not in files:
        remedy = f"unknown name. {suggest(name, files)}"
        if own and own.with_suffix(".yml").exists():
            remedy = f"rename {own.with_suffix('.yml')} to {own.name}."
        elif own:
            remedy += f" A file of your own goes at {own}."
        raise bad_value(group, name, remedy)
    # Hydra would take the bundled file without a word.
    if own and own.exists() and own.read_bytes() != files[str(name)].read_bytes():
        raise KrbenchError(
            f"{own} has the name of a bundled {group}. "
            f"Rename it to my_{own.name} and write {group}=my_{own.stem}."
        )
