"""A suite as `benchctl init` writes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import yaml


@dataclass(frozen=True)
class Draft:
    name: str
    found: str
    run: str
    build: Sequence[str] = ()
    why_build: str = "Once for each side, in a checkout of its own."
    format: str | None = None
    allow_exit: Sequence[int] = ()
    from_head: Sequence[str] = ()


def render(drafts: Sequence[Draft]) -> str:
    lines = ["version: 1", "suites:"]
    for draft in drafts:
        lines += [f"  {draft.name}:", *(f"    {line}" for line in _keys(draft))]
    return "\n".join(lines) + "\n"


def _keys(draft: Draft) -> list[str]:
    lines = []
    if draft.build:
        lines += [f"# {draft.why_build}", *_script("build", draft.build)]
    lines += _script("run", draft.run.splitlines())
    if draft.format:
        lines.append(f"results: {{format: {draft.format}}}")
    else:
        lines.append(
            "# This times the whole command. To read what it prints instead, add `results: {}`."
        )
    if draft.allow_exit:
        lines += ["# One broken benchmark is reported as failed; the others are still compared."]
        lines += [f"allow-exit: {list(draft.allow_exit)}"]
    if draft.from_head:
        paths = yaml.safe_dump(list(draft.from_head), default_flow_style=True, width=math.inf)
        lines += ["# Base gets head's copy, so that both sides do the same work."]
        lines += [f"from-head: {paths.strip()}"]
    return [*lines, "measure: {budget: 5m, threshold: 2%}"]


def _script(key: str, commands: Sequence[str]) -> list[str]:
    if len(commands) == 1:
        return [yaml.safe_dump({key: commands[0]}, width=math.inf, allow_unicode=True).strip()]
    return [f"{key}: |", *(f"  {command}" for command in commands)]
