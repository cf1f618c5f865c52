"""Hydra's composition of the YAML files, with its errors turned into messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path

import hydra
import yaml
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.files import bundled_dir
from krbench._base.spelling import quote
from krbench._cli.groups import GROUPS, check_option, options

# Each launcher, and the extra that installs it.
_LAUNCHERS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}


@contextmanager
def as_mistakes() -> Iterator[None]:
    """Whatever Hydra, OmegaConf or the YAML parser refuses is a mistake in the settings."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise KrbenchError(_message(error)) from None


def _message(error: BaseException) -> str:
    cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else error
    if key := getattr(cause, "full_key", None):
        launcher = getattr(cause, "object_type", None)
        if key.startswith("hydra.launcher.") and is_dataclass(launcher):
            known = [field.name for field in fields(launcher) if field.name != "_target_"]
            if (name := key.rpartition(".")[2]) not in known:
                remedy = suggest(name, known) if known else "Choose one with hydra/launcher=NAME."
                return f"{key}: this launcher has no such key. {remedy}"
        return f"{key}: {str(cause).splitlines()[0]}."  # further lines name internal types
    return " ".join(str(cause).split("Config search path")[0].split())


def compose(config_dir: Path | None, *overrides: str) -> DictConfig:
    """Choices of groups and Hydra's own settings, applied to config.yaml."""
    search = [f"hydra.searchpath=[{quote(f'file://{config_dir}')}]"] if config_dir else []
    with as_mistakes(), hydra.initialize_config_dir(str(bundled_dir()), "krbench", "1.3"):
        try:
            return hydra.compose("config", [*search, *overrides], return_hydra_config=True)
        except MissingConfigException as error:
            _explain_missing(error.missing_cfg_file or "", config_dir)
            raise
        except (ValueError, OSError, RecursionError) as error:  # from a file that is no mapping
            raise KrbenchError(f"cannot read the YAML for {' '.join(overrides)}: {error}") from None


def _explain_missing(file: str, config_dir: Path | None) -> None:
    group, _, name = file.rpartition("/")
    if group in GROUPS:
        check_option(group, name, config_dir)
    if group != "hydra/launcher":
        return
    extra = _LAUNCHERS.get(name)
    if extra is None:
        known = ["basic", *_LAUNCHERS, *options(group, config_dir)]
        raise bad_value(group, name, f"unknown name. {suggest(name, known)}")
    raise bad_value(
        group,
        name,
        f"this needs krbench's `{extra}` extra. Run pip install '.[{extra}]' in krbench's "
        f"folder, or pip install hydra-{extra}-launcher.",
    )
