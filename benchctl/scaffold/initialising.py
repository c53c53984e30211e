"""Writes a repository's suite file, and reports how each suite did on head."""

import dataclasses
from pathlib import Path

from benchctl.local.fleet import scratch_folder
from benchctl.local.repository import Repository
from benchctl.output.report import print_failure
from benchctl.output.terminal import print_json, say
from benchctl.scaffold.copying import copy_project
from benchctl.scaffold.detect import draft_suites
from benchctl.scaffold.proof import Proof, prove
from benchctl.scaffold.rendering import render
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.text.quantities import format_duration, plural


def initialise(
    repository: Repository, path: Path, command: str | None, *, check: bool, as_json: bool
) -> ExitCode:
    with scratch_folder() as folder:
        project, submodules = copy_project(
            repository, folder, may_install=check, progress=_progress
        )
        drafts = draft_suites(project, command)
    drafts = [dataclasses.replace(each, submodules=submodules) for each in drafts]
    # Before the proof, so that the file is there to mend however that ends.
    path.write_text(render(drafts), "utf-8")
    proofs = []
    for draft in drafts if check else ():
        _progress(f"Checking the suite {draft.name} on head")
        proofs.append(prove(draft, repository.root))
    if check:
        proofs.sort(key=lambda each: -each.benchmarks)
        drafts = [each.draft for each in proofs]
        path.write_text(render(drafts), "utf-8")

    if as_json:
        by_name = {each.draft.name: each for each in proofs}
        suites = [_document(each, by_name.get(each.name)) for each in drafts]
        print_json({"file": str(path), "suites": suites})
    else:
        _describe(path, drafts, proofs)
    for proof in proofs:
        if proof.failure:
            print_failure(proof.failure, f"the suite {proof.draft.name} does not work yet")
    return ExitCode.COULD_NOT_MEASURE if any(each.failure for each in proofs) else ExitCode.FINE


def _progress(line: str) -> None:
    say(line, stderr=True)


def _describe(path: Path, drafts: list[SuiteDraft], proofs: list[Proof]) -> None:
    say(f"Wrote {path} for {' and '.join(draft.found for draft in drafts)}.")
    for proof in (each for each in proofs if not each.failure):
        draft = proof.draft
        found = plural(proof.benchmarks, "benchmark") if draft.results else "the command works"
        say(
            f"{draft.name}: {found}. A round takes {format_duration(proof.seconds_per_round)}, "
            f"so the budget is {format_duration(draft.budget_seconds)}."
        )
        for comment in draft.run_comments:
            say(comment)
        if proof.broken:
            say(f"{plural(len(proof.broken), 'more benchmark')} failed, such as {proof.broken[0]}.")
    if not (proofs and proofs[0].failure):
        say("Next: change something and run `benchctl compare`, or name two commits.")
        if len(drafts) > 1:
            say(f"That runs the suite {drafts[0].name}; --suite chooses another.")


def _document(draft: SuiteDraft, proof: Proof | None) -> dict[str, object]:
    worked = proof if proof and not proof.failure else None
    return {
        "name": draft.name,
        "found": draft.found,
        "benchmarks": worked and worked.benchmarks,
        "seconds_per_round": worked and worked.seconds_per_round,
        "budget_seconds": draft.budget_seconds,
        "error": proof.failure.message if proof and proof.failure else None,
    }
