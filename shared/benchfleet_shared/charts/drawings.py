"""The two pictures that are drawn from SVG templates: the race and the badge."""

import statistics
from collections import Counter
from typing import Any

import jinja2

from benchfleet_shared.charts import rows
from benchfleet_shared.charts.labels import describe_speedup, distinct_labels, label
from benchfleet_shared.charts.row_layout import text_width
from benchfleet_shared.charts.spec import WIDTH, chart_title
from benchfleet_shared.charts.theme import FONT, LIGHT, Theme
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.reports.templating import escaping_environment
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2 as pb

_MAX_RACES = 6
_SLOWEST_TRIP_SECONDS = 4.0
_FASTEST_TRIP_SECONDS = 0.2
"""Any faster, and the ball would flicker or seem to stand still."""
_TEMPLATES = escaping_environment(jinja2.PackageLoader(__package__))


def race(run: pb.Run, theme: Theme) -> bytes | None:
    """Draws two balls that move at the speeds of the two sides, for each of a few benchmarks.

    It is animated by CSS alone, which also plays where the SVG is shown as an image.
    """
    found = [row for row in rows.speeds(run) if row.speedup]
    shown = rows.by_name(rows.most_important(found, _MAX_RACES))
    if not shown:
        return None
    races = [_race(row, theme) for row in shown]
    lanes = [lane for each in races for lane in each["lanes"]]
    notes = [f"The slower side takes {_SLOWEST_TRIP_SECONDS:g} s for a round trip."]
    if any(lane["seconds"] == _FASTEST_TRIP_SECONDS for lane in lanes):
        most = _SLOWEST_TRIP_SECONDS / _FASTEST_TRIP_SECONDS
        notes.append(f"The faster ball is capped at {most:g} times that speed.")
    notes.append(rows.omission_note(run, len(shown), len(found)))
    return _draw(
        "race.svg",
        theme=theme,
        width=WIDTH,
        notes=chart_title("Race", notes)["subtitle"],
        races=races,
        start=32 + text_width([lane["side"] for lane in lanes]),
        finish=WIDTH - 32 - text_width([lane["value"] for lane in lanes]),
    )


def _race(row: rows.ChartRow, theme: Theme) -> dict[str, Any]:
    assert row.speedup
    speeds = (1, row.speedup)
    return {
        "label": label(row.label, 76 - len(row.speed_summary)),
        "room": WIDTH - 60 - text_width([row.speed_summary]),
        "summary": row.speed_summary,
        "colour": row.colour(theme),
        "lanes": [
            {
                "side": distinct_labels(row.sides, 14)[side],
                "value": label(format_value(value, row.finding.unit), 20),
                "colour": (theme.base, theme.head)[side],
                "seconds": max(
                    _SLOWEST_TRIP_SECONDS * min(speeds) / speeds[side], _FASTEST_TRIP_SECONDS
                ),
                "reached": speeds[side] / max(speeds),
            }
            for side, value in row.values
        ],
    }


def badge(run: pb.Run) -> bytes:
    name = label(run.suite, 30)
    message, colour = _status(run)
    return _draw("badge.svg", name=name, message=message, colour=colour)


def empty_badge(suite: str) -> bytes:
    """The badge of a suite that has no finished run."""
    return _draw("badge.svg", name=label(suite, 30), message="no runs", colour=LIGHT.muted)


def _status(run: pb.Run) -> tuple[str, str]:
    broken = sum(job.state in (pb.STATE_FAILED, pb.STATE_TIMED_OUT) for job in run.jobs)
    if 0 < broken < len(run.jobs):
        return f"{broken} of {len(run.jobs)} cells failed", LIGHT.bad
    if run.state != pb.STATE_SUCCEEDED:
        state = enum_word(run.state, pb.State) or "unknown"
        return state.replace("-", " "), LIGHT.bad if broken else LIGHT.muted
    counts = Counter(each.verdict for job in run.jobs for each in rows.findings(job))
    # Variants are expected to differ, so the badge says by how much.
    variants = [row for row in rows.speeds(run) if row.speedup and row.sides != ("base", "head")]
    if any(row.may_differ for row in variants) and not counts[Verdict.FAILED]:
        speedups = (row.speedup for row in variants if row.speedup)
        return describe_speedup(statistics.geometric_mean(speedups)), LIGHT.head
    # Added and removed benchmarks are reported only if there are no others.
    order = sorted(Verdict, key=lambda verdict: verdict in (Verdict.ADDED, Verdict.REMOVED))
    worst = next((verdict for verdict in order if counts[verdict]), Verdict.MEASURED)
    colours = {Verdict.FAILED: LIGHT.bad, Verdict.UNCHANGED: LIGHT.good}
    return f"{counts[worst]:,} {worst}", colours.get(worst, LIGHT.of_verdict(worst))


def _draw(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(font=FONT, **values).encode()
