"""Overrides in, the jobs of a sweep out.

Hydra composes the YAML files once for each choice of groups. The values are set afterwards, so
that a key such as kernel.degree can go to just the jobs whose kernel has it.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from krbench._base import checks
from krbench._base.errors import KrbenchError, bad_value
from krbench._base.files import as_path
from krbench._base.spelling import quote
from krbench._cli import suite
from krbench._cli.compose import as_mistakes, compose
from krbench._cli.groups import COMPONENTS, GROUPS, check_option, warn_of_unread_config
from krbench._cli.job import JobSpec
from krbench._cli.limits import check_jobs, check_yaml
from krbench._cli.overrides import Choice, Override, by_key, for_hydra, parse_override
from krbench._cli.routing import Router

_RUN_OPTIONS = ("out", "data_dir", "device", "dry_run", "solver")
_HYDRA_FOLDERS = {"hydra.run.dir", "hydra.sweep.dir", "hydra.launcher.submitit_folder"}


@dataclass(frozen=True)
class Sweep:
    jobs: list[JobSpec]
    config: DictConfig  # as Hydra composed it, for the launcher
    out: Path
    target: float | None  # an error, for the summary


def expand(words: Sequence[str], multirun: bool, config_dir: Path | None, verb: str = "") -> Sweep:
    """An unknown key or name refuses the whole command."""
    config_dir = config_dir and config_dir.absolute()
    warn_of_unread_config(config_dir)
    check_yaml(config_dir)
    typed = by_key(words)
    for key in typed.keys() & _HYDRA_FOLDERS:
        raise KrbenchError(f"{typed[key]}: all output goes in one folder. Write out=DIR.")
    of_hydra = [for_hydra(typed.pop(key)) for key in list(typed) if key[:6] in ("hydra.", "hydra/")]
    parse = partial(parse_override, config_dir=config_dir)
    composed = cache(partial(compose, config_dir, *of_hydra))

    # Composing is slow, so a recipe is read with the groups that its first job is likely to have.
    likely = [
        parse(word, multirun=True).choices()[0] for key, word in typed.items() if key in COMPONENTS
    ]
    recipes = []
    for name in parse(typed.pop("experiment", "experiment=null"), multirun).choices():
        chosen = [] if name.value is None else [name]
        recipe = composed(*_groups([*chosen, *likely]))
        recipes.append((chosen, *_grid(recipe, typed, multirun, parse)))
    count = sum(math.prod(len(each.texts) for each in grid) for _, grid, _ in recipes)
    check_jobs(count, f"These lists make {count:,} combinations")

    router, target = Router(tuple(filter(None, (Path.cwd(), config_dir)))), None
    jobs: dict[str, JobSpec] = {}  # identical ones count once
    for chosen, grid, pins in recipes:
        combinations = _combinations(grid, pins)
        if [each.value for each in chosen] == ["suite"]:
            combinations = suite.routed(combinations, typed)
        for choices in combinations:
            config = composed(*_groups([*chosen, *choices]))
            for group in COMPONENTS:  # a default, or a recipe's choice, has not been checked yet
                if option := config.hydra.runtime.choices.get(group):
                    check_option(group, option, config_dir)
            settings, applied = router.apply([*chosen, *choices], config)
            options = {key: settings.pop(key) for key in _RUN_OPTIONS} | {"verb": verb}
            target = _error_to_reach(settings.pop("target")) or target
            job = JobSpec(settings, options, router.import_dirs, applied)
            jobs.setdefault(repr((settings, options)), job)
    router.account_for_skipped_keys(typed)
    first, *others = (job.options["out"] for job in jobs.values())
    if not first or any(other != first for other in others):
        raise KrbenchError("out: give one folder for the whole command, as in out=runs.")
    config = composed(*_groups([*recipes[0][0], *likely]))
    return Sweep(list(jobs.values()), config, as_path("out", first), target)


def _groups(choices: list[Choice]) -> list[str]:
    return [f"{each.key}={quote(each.value)}" for each in choices if each.key in GROUPS]


def _grid(
    recipe: DictConfig, typed: dict[str, str], multirun: bool, parse: Callable[..., Override]
) -> tuple[list[Override], dict[str, Choice]]:
    """The recipe's own sweep with what was typed over it, and its pins."""
    if not str(getattr(recipe.hydra.sweeper, "_target_", "")).endswith(".BasicSweeper"):
        raise KrbenchError("hydra/sweeper: only the basic one, a full grid, is supported.")
    with as_mistakes():
        own = by_key([f"{k}={v}" for k, v in (recipe.hydra.sweeper.get("params") or {}).items()])
        pinned = recipe.pinned if OmegaConf.is_dict(recipe.get("pinned")) else {}
        pins = {when: parse(then, False).choices()[0] for when, then in pinned.items()}
    multirun |= getattr(recipe.hydra.mode, "name", "") == "MULTIRUN"
    grid = [parse(word, multirun or key not in typed) for key, word in (own | typed).items()]
    return grid, {when: then for when, then in pins.items() if then.key not in typed}


def _combinations(grid: list[Override], pins: dict[str, Choice]) -> Iterator[list[Choice]]:
    """A pin says that one choice of a recipe's sweep goes with one value of another key."""
    for choices in itertools.product(*(each.choices() for each in grid)):
        pinned = [pins[each.word] for each in choices if each.word in pins]
        yield list({each.key: each for each in [*choices, *pinned]}.values())


def _error_to_reach(target: Any) -> float | None:
    if isinstance(target, str):
        remedy = "give the test MSE to reach. The column to predict is data.target."
        raise bad_value("target", target, remedy)
    return None if target is None else checks.number("target", target, above=0)
