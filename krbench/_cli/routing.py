"""One job's settings. A key such as kernel.degree goes only to a component that has it."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from krbench._base.component import Component
from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.notes import log
from krbench._cli.compose import as_mistakes
from krbench._cli.groups import COMPONENTS, GROUPS
from krbench._cli.job import component_class, field_names, registry
from krbench._cli.limits import check_references
from krbench._cli.overrides import Choice


class Router:
    """It serves a whole sweep, since a key is a mistake only if no job takes it."""

    def __init__(self, import_dirs: tuple[Path, ...]) -> None:
        self.import_dirs = import_dirs
        self.taken: set[str] = set()
        self.lacking: dict[str, dict[str, type[Component]]] = defaultdict(dict)  # by key and name

    def apply(self, choices: list[Choice], composed: DictConfig) -> tuple[Any, list[str]]:
        """The settings as plain values, and the overrides that had an effect on them."""
        with as_mistakes():
            keys = [str(key) for key in composed if key not in ("hydra", "pinned")]
            settings: Any = OmegaConf.to_container(OmegaConf.masked_copy(composed, keys))
            if any(choice.key == "experiment" for choice in choices):
                self._drop_foreign_keys(settings)
            config = OmegaConf.create(settings)
            words = [each.word for each in choices if each.key in GROUPS or self._set(config, each)]
            check_references(OmegaConf.to_container(config))
            settings = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
        data, estimator = (self._class(group, settings) for group in ("data", "estimator"))
        if not getattr(estimator, "uses_kernel", True) or getattr(data, "_kernel", None):
            settings["kernel"] = {"name": "rbf"}  # so that a sweep over kernels makes one job
            words = [word for word in words if not word.lstrip("+").startswith("kernel")]
        return settings, words

    def _class(self, group: str, settings: Any) -> type[Component]:
        return component_class(group, settings.get(group), self.import_dirs)

    def _takes(self, component: type[Component], group: str, key: str, also: bool = False) -> bool:
        if found := also or key in field_names(component):
            self.taken.add(f"{group}.{key}")
        else:
            name = component.name or component.__name__.lower()  # Sklearn's is the user's to give
            self.lacking[f"{group}.{key}"][name] = component
        return found

    def _drop_foreign_keys(self, settings: dict[str, Any]) -> None:
        """A recipe's kernel.degree must not break that recipe under kernel=rbf."""
        for group in COMPONENTS:
            component = self._class(group, settings)
            for key in list(settings[group]):
                if key != "name" and _owners(group, key) and not self._takes(component, group, key):
                    del settings[group][key]

    def _set(self, config: DictConfig, choice: Choice) -> bool:
        head, *below = choice.key.split(".")
        if head in COMPONENTS and below:
            plain: Any = OmegaConf.to_container(config)
            component, key = self._class(head, plain), below[0]
            if not (choice.adds or self._takes(component, head, key, also=key in plain[head])):
                return False
        elif below or not (choice.adds or head in config):
            nested = [f"{group}.{head}" for group in COMPONENTS if _owners(group, choice.key)]
            guess = suggest(choice.key, [*map(str, config), "experiment", "hydra/launcher"])
            guess = f"Did you mean {' or '.join(nested)}?" if nested else guess
            raise bad_value(choice.key, choice.value, f"unknown key. {guess}")
        OmegaConf.update(config, choice.key, choice.value, force_add=True)
        return True

    def account_for_skipped_keys(self, typed: dict[str, str]) -> None:
        for key, components in self.lacking.items():
            group, name = key.split(".")
            word = next((typed[each] for each in typed if f"{each}.".startswith(f"{key}.")), None)
            which, owners = f"{group}={','.join(components)}", ",".join(_owners(group, name))
            if key not in self.taken and (word or not owners):
                keys = {each for cls in components.values() for each in field_names(cls)}
                known = [f"{group}.{each}" for each in sorted(keys)]
                remedy = f"It belongs to {group}={owners}." if owners else suggest(key, known)
                raise KrbenchError(f"{word or key}: {which} has no such key. {remedy}")
            log.info(f"{key} does not apply to {which}.")


def _owners(group: str, key: str) -> list[str]:
    """The built-in components that have this key."""
    return [name for name, component in registry(group).items() if key in field_names(component)]
