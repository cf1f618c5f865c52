"""Overrides in, the jobs of a sweep out.

Hydra composes the YAML files once for each choice of groups. The values are set afterwards, so
that a key such as kernel.degree can go to just the jobs whose kernel has it.
"""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf, open_dict

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.notes import log
from krbench._base.spelling import quote
from krbench._cli.compose import as_mistakes, compose
from krbench._cli.groups import COMPONENTS, GROUPS, check_option, options, warn_of_unread_config
from krbench._cli.job import Job, component_class, field_names, registry
from krbench._cli.limits import check_jobs, check_references, check_yaml
from krbench._cli.overrides import Override, for_hydra, parse_override, split_override

_RUN_OPTIONS = ("out", "data_dir", "device", "dry_run", "solver")
_HYDRA_FOLDERS = {"hydra.run.dir", "hydra.sweep.dir", "hydra.launcher.submitit_folder"}
_Choice = tuple[Override, str, Any]  # one value of an override, as spelled and as meant


@dataclass
class Sweep:
    config_dir: Path | None
    verb: str = ""
    jobs: list[Job] = field(default_factory=list)
    config: DictConfig | None = None  # the first recipe's, for its launcher
    target: float | None = None  # an error, for the summary
    _composed: dict[tuple[str, ...], DictConfig] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)
    _applied: set[str] = field(default_factory=set)
    # For each key that a component lacked: that component's name and its keys.
    _lacking: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    def expand(self, words: Sequence[str], *, multirun: bool) -> None:
        """Fill `jobs`. An unknown key or name refuses the whole command. Needs a Hydra session."""
        warn_of_unread_config(self.config_dir)
        check_yaml(self.config_dir)
        by_key = _by_key(words)
        hydra_keys = [key for key in by_key if key.startswith(("hydra.", "hydra/"))]
        for key in by_key.keys() & _HYDRA_FOLDERS:
            raise KrbenchError(f"{by_key[key]}: all output goes in one folder. Write out=DIR.")
        hydra_words = [for_hydra(by_key.pop(key)) for key in hydra_keys]
        recipes = self._parse(by_key.pop("experiment", "experiment=null"), multirun)
        for text, name in recipes.values:
            base = hydra_words if name is None else [f"experiment={quote(name)}", *hydra_words]
            hydra = (recipe := self._compose(base)).hydra
            if not str(getattr(hydra.sweeper, "_target_", "")).endswith(".BasicSweeper"):
                raise KrbenchError("hydra/sweeper: only the basic one, a full grid, is supported.")
            with as_mistakes():
                params = (hydra.sweeper.get("params") or {}).items()
                own = _by_key([f"{key}={value}" for key, value in params])
            sweeps = multirun or getattr(hydra.mode, "name", "") == "MULTIRUN"
            overrides = [
                self._parse(word, sweeps or key not in by_key)
                for key, word in (own | by_key).items()
            ]
            if not self.jobs:
                self.config = recipe
            label = [] if name is None else [recipes.spelled(text)]
            count = len(recipes.texts) * math.prod(len(each.texts) for each in overrides)
            check_jobs(count, f"These lists make {count:,} combinations")
            pins = _plain(recipe, "pinned").items()
            pinned = {str(when): self._parse(then, multirun=False) for when, then in pins}
            pinned = {when: then for when, then in pinned.items() if then.key not in by_key}
            for choices in itertools.product(*map(_choices, overrides)):
                self._add(base, label, _with_pins(choices, pinned))
        self._account_for_skipped_keys(by_key)

    def _parse(self, word: str, multirun: bool) -> Override:
        key = split_override(word)[1]
        names = list(options(key, self.config_dir)) if key in GROUPS else []
        override = parse_override(word, multirun=multirun, options=names)
        for _, name in override.values if key in GROUPS else ():
            if name is not None:
                check_option(key, name, self.config_dir)
        return override

    def _compose(self, overrides: Sequence[str]) -> DictConfig:
        if (key := tuple(overrides)) not in self._composed:
            self._composed[key] = compose(overrides, self.config_dir)
        return self._composed[key]

    def _add(self, base: list[str], label: list[str], choices: Sequence[_Choice]) -> None:
        groups = [f"{each.key}={quote(name)}" for each, _, name in choices if each.key in GROUPS]
        composed = self._compose([*base, *groups])
        for group in COMPONENTS:  # a default, or a recipe's choice, has not been checked yet
            if name := composed.hydra.runtime.choices.get(group):
                check_option(group, name, self.config_dir)
        config = copy.deepcopy(OmegaConf.masked_copy(composed, list(_settings_keys(composed))))
        import_dirs = tuple(filter(None, (Path.cwd(), self.config_dir)))
        with as_mistakes(), open_dict(config):
            if label:  # a recipe
                self._drop_foreign_keys(config, import_dirs)
            typed = [
                override.spelled(text)
                for override, text, value in choices
                if override.key in GROUPS or self._set(config, override, value, import_dirs)
            ]
            check_references(OmegaConf.to_container(config))  # type: ignore[arg-type]
            settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        run_options = {key: settings.pop(key) for key in _RUN_OPTIONS} | {"verb": self.verb}
        if (target := settings.pop("target")) is not None:
            self.target = _error_to_reach(target)
        if not _reads_kernel(settings, import_dirs):
            settings["kernel"] = {"name": "rbf"}
            typed = [word for word in typed if not word.lstrip("+").startswith("kernel")]
        if (identity := repr((settings, run_options))) not in self._seen:
            self._seen.add(identity)
            self.jobs.append(Job(settings, run_options, import_dirs, [*label, *typed]))

    def _set(
        self, config: DictConfig, override: Override, value: Any, import_dirs: tuple[Path, ...]
    ) -> bool:
        """Set a value, unless it is for a key that this job's component lacks."""
        head, *below = override.key.split(".")
        if head in COMPONENTS and below:
            if not override.adds and not self._has(config, head, below[0], import_dirs):
                return False
        elif below or not (override.adds or head in config):
            raise bad_value(override.key, value, _unknown_key(override.key, config))
        OmegaConf.update(config, override.key, value, force_add=True)
        return True

    def _has(self, config: DictConfig, group: str, key: str, import_dirs: tuple[Path, ...]) -> bool:
        given = _plain(config, group)
        component = component_class(group, given, import_dirs)
        keys = field_names(component)
        if key in keys or key in given:
            self._applied.add(f"{group}.{key}")
            return True
        self._lacking.setdefault(f"{group}.{key}", {})[component.name] = keys
        return False

    def _drop_foreign_keys(self, config: DictConfig, import_dirs: tuple[Path, ...]) -> None:
        """A recipe's kernel.degree must not break that recipe under kernel=rbf."""
        for group in COMPONENTS:
            for key in _keys_of_any(group) & _plain(config, group).keys():
                value = _plain(config, group)[key]
                del config[group][key]
                if self._has(config, group, key, import_dirs):
                    config[group][key] = value

    def _account_for_skipped_keys(self, typed: dict[str, str]) -> None:
        for key, components in self._lacking.items():
            group, name = key.split(".")
            word = next((typed[each] for each in typed if f"{each}.".startswith(f"{key}.")), None)
            which = f"{group}={','.join(components)}"
            if key in self._applied or (word is None and name in _keys_of_any(group)):
                log.info(f"{key} does not apply to {which}.")
                continue
            owners = [each for each, cls in registry(group).items() if name in field_names(cls)]
            known = dict.fromkeys(f"{group}.{k}" for keys in components.values() for k in keys)
            remedy = f"It belongs to {group}={','.join(owners)}." if owners else suggest(key, known)
            raise KrbenchError(f"{word or key}: {which} has no such key. {remedy}")


def _by_key(words: Sequence[str]) -> dict[str, str]:
    """As in Hydra, the last value given for a key holds."""
    return {split_override(word)[1]: word for word in words}


def _choices(override: Override) -> list[_Choice]:
    return [(override, text, value) for text, value in override.values]


def _with_pins(choices: Sequence[_Choice], pinned: dict[str, Override]) -> list[_Choice]:
    """A recipe may say that one choice of its sweep goes with one value of another key."""
    by_key = {choice[0].key: choice for choice in choices}
    for override, text, _ in choices:
        if pin := pinned.get(override.spelled(text)):
            by_key[pin.key] = _choices(pin)[0]
    return list(by_key.values())


def _reads_kernel(settings: dict[str, Any], import_dirs: tuple[Path, ...]) -> bool:
    """If not, a sweep over kernels makes one job."""
    data, estimator = (component_class(g, settings[g], import_dirs) for g in ("data", "estimator"))
    return getattr(estimator, "uses_kernel", True) and not getattr(data, "_kernel", None)


def _error_to_reach(target: object) -> float:
    if isinstance(target, str):
        remedy = "give the test MSE to reach. The column to predict is data.target."
        raise bad_value("target", target, remedy)
    return checks.number("target", target, above=0)


def _settings_keys(config: DictConfig) -> Iterator[str]:
    return (str(key) for key in config if key not in ("hydra", "pinned"))


def _plain(config: DictConfig, group: str) -> dict[Any, Any]:
    node = config.get(group)
    given = OmegaConf.to_container(node) if OmegaConf.is_config(node) else None
    return given if isinstance(given, dict) else {}


def _keys_of_any(group: str) -> set[str]:
    keys = {key for component in registry(group).values() for key in field_names(component)}
    return keys - {"name"}


def _unknown_key(key: str, config: DictConfig) -> str:
    nested = [f"{group}.{key}" for group in COMPONENTS if key in _keys_of_any(group)]
    if nested:
        return f"unknown key. Did you mean {' or '.join(nested)}?"
    known = [*_settings_keys(config), "experiment", "hydra/launcher"]
    return f"unknown key. {suggest(key, known)}"
