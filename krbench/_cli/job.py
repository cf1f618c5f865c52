"""One job: plain settings in; records, or the cause of its failure, out."""

import re
import sys
import traceback
from dataclasses import dataclass, fields
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from krbench._base.checks import choice
from krbench._base.component import Component
from krbench._base.errors import KrbenchError, NoRoom, bad_value, suggest
from krbench._cli.groups import COMPONENTS

if TYPE_CHECKING:
    from krbench._results.record import Record
    from krbench._run.experiment import Experiment


@dataclass(frozen=True)
class JobSpec:
    """It holds no user's class, so a worker can unpickle it before setting its import path."""

    settings: dict[str, Any]  # the arguments of Experiment; a component is a dict
    options: dict[str, Any]  # the arguments of run_records
    import_dirs: tuple[Path, ...]  # where a user's module may be: the working folder first
    overrides: list[str]  # as they would be typed for this job alone


@dataclass(frozen=True)
class Failure:
    overrides: list[str]
    cause: str  # the message for a mistake, the traceback for a bug
    kind: type[KrbenchError] = KrbenchError


Result: TypeAlias = "list[Record] | Failure"


def run_job(job: JobSpec) -> Result:
    from krbench._run.runner import run_records

    try:
        return run_records(experiments=build_experiment(job), **job.options)
    except Exception as error:
        return failure(job, error)


def failure(job: JobSpec, error: Exception) -> Failure:
    if full := _lack_of_memory(error):
        return Failure(job.overrides, f"Memory ran out. Ask for fewer rows. {full}", NoRoom)
    if isinstance(error, KrbenchError):
        return Failure(job.overrides, str(error), type(error))
    return Failure(job.overrides, "".join(traceback.format_exception(error)).rstrip())


def _lack_of_memory(error: BaseException | None) -> str:
    """Its message, even if a handler on the way has blamed a kernel or a file for it."""
    if error is None:
        return ""
    text = f"{type(error).__name__}: {error}"
    # torch has a class for a GPU's memory, and only a message for the CPU's.
    full = re.match(r"\w*MemoryError|RuntimeError.*DefaultCPUAllocator", text)
    return text if full else _lack_of_memory(error.__context__)


def build_experiment(job: JobSpec) -> "Experiment":
    from krbench._run.experiment import Experiment

    settings = dict(job.settings)
    for group in COMPONENTS:
        given = settings[group]
        component = component_class(group, given, job.import_dirs)
        arguments = {str(key): given[key] for key in given if key != "_target_"}
        if "name" not in field_names(component) or given.get("name") in registry(group):
            arguments.pop("name", None)
        settings[group] = component(**arguments)
    return Experiment(**settings)


def registry(group: str) -> dict[str, type[Component]]:
    return import_module(f"krbench.{COMPONENTS[group]}")._REGISTRY


def field_names(component: type[Component]) -> list[str]:
    return [each.name for each in fields(component) if each.init]


def component_class(group: str, given: Any, import_dirs: tuple[Path, ...]) -> type[Component]:
    if not isinstance(given, dict) or not given.keys() & {"name", "_target_"}:
        raise KrbenchError(
            f"the YAML file of the {group} needs a line `name: NAME`, for one of "
            f"{', '.join(registry(group))}, or `_target_: mymodule.MyClass`."
        )
    sys.path += [str(folder) for folder in import_dirs if str(folder) not in sys.path]
    if "_target_" in given:
        return _import_class(f"{group}._target_", str(given["_target_"]))
    known, name = registry(group), str(given["name"])
    # A class with a `name` of the user's choosing is known by its other keys.
    for each in known.values():
        if name not in known and {"name"} < given.keys() & field_names(each):
            return each
    return known[choice(f"{group}.name", name, known)]


def _import_class(key: str, target: str) -> type[Component]:
    module_name, _, class_name = target.rpartition(".")
    if not all(map(str.isidentifier, [*module_name.split("."), class_name])):
        raise bad_value(key, target, "give a module and a class, as in mymodule.MyKernel.")
    try:
        module = import_module(module_name)
    except ModuleNotFoundError as error:
        remedy = "Put your module in the working folder or the config folder, or install it."
        raise bad_value(key, target, f"there is no module {error.name}. {remedy}") from None
    classes = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Component)
    }
    if class_name not in classes:
        raise bad_value(
            key,
            target,
            f"{module_name} has no subclass of a krbench kernel, data set or estimator by that "
            f"name. {suggest(class_name, classes) if classes else ''} A GPyTorch kernel goes "
            "under `module:`, with `name: gpytorch`.",
        )
    return classes[class_name]
