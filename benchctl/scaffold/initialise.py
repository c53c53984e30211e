"""Writes a repository's suite file, and reports whether each suite in it works."""

import dataclasses
from pathlib import Path

from benchctl.local.fleet import scratch_folder
from benchctl.local.repository import LocalRepository
from benchctl.output.report import print_failure
from benchctl.output.terminal import print_json, say
from benchctl.scaffold.copying import copy_project
from benchctl.scaffold.detect import draft_suites
from benchctl.scaffold.rendering import render
from benchctl.scaffold.trial import TrialResult, try_suite
from benchctl.scaffold.workflow import WORKFLOW_FILE
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.text.quantities import format_duration, plural


def draft_project(
    repository: LocalRepository, command: str | None, *, may_install: bool
) -> list[SuiteDraft]:
    with scratch_folder() as folder:
        project, submodules = copy_project(
            repository, folder, may_install=may_install, progress=_progress
        )
        drafts = draft_suites(project, command)
    return [dataclasses.replace(each, submodules=submodules) for each in drafts]


def try_drafts(drafts: list[SuiteDraft], repository: LocalRepository) -> list[TrialResult]:
    """Runs each suite once. The one with the most benchmarks comes first."""
    trials = []
    for draft in drafts:
        _progress(f"Checking the suite {draft.name} on the working tree")
        trials.append(try_suite(draft, repository.root))
    return sorted(trials, key=lambda each: -each.benchmarks)


def initialise(
    repository: LocalRepository,
    path: Path,
    command: str | None,
    *,
    check: bool,
    as_json: bool,
    workflow: Path | None = None,
) -> ExitCode:
    """`workflow` is the workflow file that was written beside the suite file, if any."""
    drafts = draft_project(repository, command, may_install=check)
    # Written before the trials, so that the user has a file to fix if one fails.
    path.write_text(render(drafts), "utf-8")
    trials = []
    if check:
        trials = try_drafts(drafts, repository)
        drafts = [each.draft for each in trials]
        path.write_text(render(drafts), "utf-8")

    if as_json:
        by_name = {each.draft.name: each for each in trials}
        suites = [_suite_json(each, by_name.get(each.name)) for each in drafts]
        print_json({"file": str(path), "suites": suites, "workflow": workflow and str(workflow)})
    else:
        _print_summary(path, drafts, trials)
        if not (repository.root / WORKFLOW_FILE).exists():
            say("To check each pull request on GitHub, run `benchctl init --workflow`.")
    for trial in trials:
        if trial.failure:
            print_failure(trial.failure, f"the suite {trial.draft.name} does not work yet")
    return ExitCode.COULD_NOT_MEASURE if any(each.failure for each in trials) else ExitCode.FINE


def _progress(line: str) -> None:
    say(line, stderr=True)


def _print_summary(path: Path, drafts: list[SuiteDraft], trials: list[TrialResult]) -> None:
    say(f"Wrote {path} for {' and '.join(draft.found for draft in drafts)}.")
    for trial in (each for each in trials if not each.failure):
        draft = trial.draft
        found = plural(trial.benchmarks, "benchmark") if draft.results else "the command works"
        say(
            f"{draft.name}: {found}. A round takes {format_duration(trial.seconds_per_round)}, "
            f"so the time budget is {format_duration(draft.budget_seconds)}."
        )
        for comment in draft.run_comments:
            say(comment)
        if trial.broken:
            say(f"{plural(len(trial.broken), 'more benchmark')} failed, such as {trial.broken[0]}.")
    if not (trials and trials[0].failure):
        say("Next: change something and run `benchctl compare`, or give it two commits.")
        if len(drafts) > 1:
            say(f"That runs the suite {drafts[0].name}; --suite chooses another.")


def _suite_json(draft: SuiteDraft, trial: TrialResult | None) -> dict[str, object]:
    worked = trial if trial and not trial.failure else None
    return {
        "name": draft.name,
        "found": draft.found,
        "benchmarks": worked and worked.benchmarks,
        "seconds_per_round": worked and worked.seconds_per_round,
        "budget_seconds": draft.budget_seconds,
        "error": trial.failure.message if trial and trial.failure else None,
    }
