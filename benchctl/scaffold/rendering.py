"""Writes drafted suites as the text of a suite file."""

import math
from collections.abc import Iterable, Sequence

import yaml

from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.text.quantities import format_duration
from benchfleet_shared.text.sanitize import one_line


def render(drafts: Sequence[SuiteDraft]) -> str:
    """Returns the file's text. If there are several drafts, the first is the default."""
    lines = ["version: 1"]
    if len(drafts) > 1:
        lines += ["# What `benchctl compare` runs without --suite.", f"default: {drafts[0].name}"]
    lines.append("suites:")
    for draft in drafts:
        lines += [f"  {draft.name}:", *(f"    {line}" for line in _keys(draft))]
    return "\n".join(lines) + "\n"


def _keys(draft: SuiteDraft) -> list[str]:
    lines = []
    if draft.submodules is not None:
        lines += _comments(["The submodules to check out. The others could not be fetched."])
        lines.append(
            f"submodules: {_flow(list(draft.submodules)) if draft.submodules else 'false'}"
        )
    if draft.build:
        lines += [*_comments(draft.build_comments), *_script("build", draft.build)]
    lines += [*_comments(draft.run_comments), *_script("run", draft.whole_run.splitlines())]
    if draft.env:
        lines.append(f"env: {_flow(dict(draft.env))}")
    if draft.results:
        lines.append(f"results: {_flow(dict(draft.results))}")
    else:
        lines += _comments(["This times the whole command. To read its output, add `results: {}`."])
    if draft.allow_exit:
        lines += _comments(["A broken benchmark is reported as failed; the others still count."])
        lines.append(f"allow-exit: {_flow(list(draft.allow_exit))}")
    if draft.from_head:
        lines += _comments(
            ["Both sides use head's version of these paths, so that they do the same work."]
        )
        lines.append(f"from-head: {_flow(list(draft.from_head))}")
    lines += [
        "measure:",
        "  # Each benchmark is measured in the quietest mode that suits it.",
        "  mode: auto",
        f"  budget: {format_duration(draft.budget_seconds)}",
        "  threshold: 2%",
    ]
    if draft.judged_metrics:
        overrides = [{"metric": metric, "ignore": False} for metric in draft.judged_metrics]
        lines += [
            "  # These metrics get a verdict too, besides the time.",
            f"  overrides: {_flow(overrides)}",
        ]
    lines += _comments(["Profiles what changed, and names the functions that hold the change."])
    return [*lines, "profile: regressions"]


def _comments(sentences: Iterable[str]) -> list[str]:
    return [f"# {one_line(sentence)}" for sentence in sentences]


def _flow(value: object) -> str:
    return yaml.safe_dump(
        value, default_flow_style=True, width=math.inf, allow_unicode=True, sort_keys=False
    ).strip()


def _script(key: str, commands: Sequence[str]) -> list[str]:
    if len(commands) == 1:
        return [yaml.safe_dump({key: commands[0]}, width=math.inf, allow_unicode=True).strip()]
    return [f"{key}: |", *(f"  {command}" for command in commands)]
