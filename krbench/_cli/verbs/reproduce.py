"""`krbench reproduce`: run the paper's recipes, then judge and draw them in one report."""

import io
import shlex
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from krbench._base.errors import KrbenchError, bad_value, suggest
from krbench._base.notes import log, once
from krbench._cli.arguments import Arguments, Verb

if TYPE_CHECKING:
    from krbench._reproduce.page import Finding

# Any other key changes an experiment, so that the verdicts would no longer be about the paper's.
_KEYS = ("experiment", "out", "data_dir", "device", "dry_run", "trials", "seed", "n_test")
_HELP = f"""\
usage: krbench reproduce [KEY=VALUE ...]

Run the experiments of Liu, Liao and Suykens (2021), and give a verdict on each claim.
The report goes to OUT/reproduction/report.html. The same command resumes.

keys: {", ".join(_KEYS)} and hydra/launcher, as in krbench --help.
experiment=A,B runs only those recipes. To change a recipe, run it alone: krbench experiment=A."""


@once()  # dozens of jobs share their data
def _run(arguments: Arguments) -> int:
    """The exit status is 1 if a job fails or nothing can run. A failed claim is no error."""
    from krbench._cli.sweep import describe_failures, run_overrides
    from krbench._reproduce.page import STUDIES, Finding

    recipes, overrides = _choose(arguments.overrides, list(STUDIES))

    @cache
    def obstacle(data: str) -> tuple[str, Path]:
        """Open a data set once, so that a download that fails is not tried again by every job."""
        words = [*overrides, f"data={data}", "n=1", "ridge=0", "decomposition=none", "dry_run=true"]
        with redirect_stdout(io.StringIO()):
            tried = run_overrides(words, multirun=False, config_dir=arguments.config_dir)
        return "".join(failure.cause for failure in tried.failures), tried.sweep.out

    mistake, out = obstacle("synthetic")
    if mistake:  # generated data is always there, so the fault is in the overrides
        raise KrbenchError(mistake)
    findings, status = [], 0
    for number, recipe in enumerate(recipes, 1):
        study = STUDIES[recipe]
        log.info(f"Recipe {number} of {len(recipes)}: {recipe}")
        if cause := obstacle(study.data)[0]:
            findings.append(Finding(study, left_out=f"data={study.data} cannot be had: {cause}"))
            continue
        words = [f"experiment={recipe}", *overrides]
        outcome = run_overrides(words, multirun=False, config_dir=arguments.config_dir)
        if outcome.failures:
            findings.append(Finding(study, left_out=describe_failures(outcome)))
            status = 1
        elif outcome.records:  # a dry run has none
            findings.append(Finding(study, outcome.records))
    _finish(findings, out / "reproduction", shlex.join(["krbench", *arguments.typed]))
    nothing_ran = sum(bool(finding.left_out) for finding in findings) == len(recipes)
    return 1 if nothing_ran else status


def _choose(words: list[str], known: list[str]) -> tuple[list[str], list[str]]:
    """The recipes to run, and the overrides for each."""
    from krbench._cli.overrides import parse_override, split_override

    names, overrides = known, []
    for word in words:
        _, key, text = split_override(word)
        if key == "experiment":
            names = [each.value for each in parse_override(word, multirun=True).choices()]
            others = [name for name in names if name not in known]  # which a glob may pass over
            if others == names or (others and not text.startswith("glob")):
                raise bad_value(key, others[0], f"unknown recipe. {suggest(others[0], known)}")
        elif key.startswith(("hydra.launcher.", "hydra/launcher")):
            overrides.append(word)
        elif key not in _KEYS:
            remedy = (
                f"reproduce keeps the paper's settings. {suggest(key, _KEYS)} To change another "
                "key, run a recipe alone, as in: krbench experiment=synthetic_demo KEY=VALUE"
            )
            raise bad_value(key, text, remedy)
        elif len(parse_override(word, multirun=True).texts) > 1:
            raise bad_value(key, text, "reproduce takes no sweep. Give one value.")
        else:
            overrides.append(word)
    return [name for name in known if name in names], overrides


def _finish(findings: "list[Finding]", folder: Path, command: str) -> None:
    from krbench._reproduce.page import summary, write_report

    if any(finding.records for finding in findings):
        write_report(findings, folder, command)
        print(f"{summary(findings)}\n\nReport: {folder / 'report.html'}", flush=True)
    for finding in findings:
        if finding.left_out:
            print(f"warning: left out {finding.study.recipe}. {finding.left_out}", file=sys.stderr)


VERB = Verb("reproduce", "", "the paper's experiments and a verdict on each claim", _run, _HELP)
