"""The Performance section of a README on the Hugging Face Hub."""

import posixpath
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import quote

from benchfleet_shared.charts import rows
from benchfleet_shared.reports import markdown, phrases
from benchfleet_shared.reports.escaping import code, code_cell, text
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb

_MAX_ROWS = 10
_PICTURES = {
    "latency": "The latency of each benchmark",
    "throughput": "The throughput of each benchmark",
    "race": "An animated race of the two sides",
    "trend": "The benchmarks over time",
}


def performance_section(run: pb.Run, files: Collection[str], folder: str) -> str:
    """The section's Markdown, without its heading. `files` names the charts in `folder`."""
    found = rows.primaries(run)
    shown = rows.by_name(rows.most_important(found, _MAX_ROWS))
    parts = [_sentence(run, found), _table(shown)] if found else [markdown.headline(run)]
    parts.append(rows.omission_note(run, len(shown), len(found)))
    parts += [_picture(name, files, folder) for name in _PICTURES if f"{name}-light.svg" in files]
    return "\n\n".join(filter(None, parts)) + "\n"


def _sentence(run: pb.Run, found: Sequence[rows.ChartRow]) -> str:
    benchmarks = plural(len({row.finding.name for row in found}), "benchmark")
    against = f" against {code(run.base.sha[:10])}" if run.base.sha != run.head.sha else ""
    machines = dict.fromkeys(
        phrases.describe_hardware(attempt.hardware, row.job.gpus)
        for row in found
        for attempt in row.job.attempts[-1:]
    )
    where = text("; ".join(filter(None, machines)))
    return (
        f"benchfleet measured {benchmarks} of {code(run.suite)} at {code(run.head.sha[:10])}"
        f"{against if run.HasField('base') else ''}{f' on {where}' if where else ''}."
    )


def _table(shown: Sequence[rows.ChartRow]) -> str:
    paired = [row.sides for row in shown if row.finding.base is not None]
    sides = paired[0] if len(set(paired)) == 1 else ("base", "head")
    titles = [*sides, "Change"] if paired else ["Value"]
    lines = [_line("Benchmark", titles), f"|:--|{'--:|' * len(titles)}"]
    for row in shown:
        figures = phrases.format_finding(row.finding)
        cells = [figures.base, figures.head, _change(row)] if paired else [figures.head]
        lines.append(_line(code_cell(row.label), cells))
    return "\n".join(lines)


def _change(row: rows.ChartRow) -> str:
    if row.is_speed:
        return row.speed_summary
    return ", ".join(
        filter(None, [phrases.format_finding(row.finding).change, row.finding.verdict])
    )


def _line(first: str, cells: Iterable[str]) -> str:
    # A pipe between backticks would end the cell.
    return "| " + " | ".join([first, *(text(c.replace("`", "'"), 80) for c in cells)]) + " |"


def _picture(name: str, files: Collection[str], folder: str) -> str:
    light, dark = (quote(posixpath.join(folder, f"{name}-{s}.svg")) for s in ("light", "dark"))
    if f"{name}-dark.svg" not in files:
        return f"![{_PICTURES[name]}]({light})"
    return (
        f"![{_PICTURES[name]}]({light}#hf-light-mode-only)\n"
        f"![{_PICTURES[name]}]({dark}#hf-dark-mode-only)"
    )
