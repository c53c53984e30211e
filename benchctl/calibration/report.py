"""Prints the result of `benchctl calibrate`."""

import dataclasses
from collections.abc import Sequence
from statistics import fmean

from benchctl.calibration.prediction import Calibration, calibrate
from benchctl.output.terminal import Styled, print_json, print_table, say
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.samples import Sample
from benchfleet_shared.rpc.convert import enum_word, from_message
from benchfleet_shared.text.quantities import format_duration, format_percent, format_value, plural
from benchfleet_shared.v1 import control_pb2, jobs_pb2, samples_pb2, verdicts_pb2

_CHANGED = (verdicts_pb2.VERDICT_REGRESSED, verdicts_pb2.VERDICT_IMPROVED)


def print_calibration(
    job: control_pb2.Job, rounds: Sequence[samples_pb2.Round], *, as_json: bool
) -> None:
    policy = from_message(job.policy, Policy)
    samples = [from_message(sample, Sample) for each in rounds for sample in each.samples]
    rows = calibrate(samples, policy, len(rounds))
    round_seconds = fmean(each.conditions.seconds for each in rounds)
    caveats = [
        f"Two builds of the same code differ by {format_percent(each.change, signed=True)} in "
        f"{each.name}. If this happens again, the build or its path affects the result; "
        "set a threshold above that difference."
        for each in job.comparison.findings
        if each.verdict in _CHANGED
    ] + list(job.caveats)
    if as_json:
        print_json(
            {
                "mode": enum_word(job.mode, jobs_pb2.Mode),
                "rounds": len(rounds),
                "seconds_per_round": round_seconds,
                "threshold": policy.threshold,
                "benchmarks": [dataclasses.asdict(row) for row in rows],
                "caveats": caveats,
            }
        )
        return
    spent = format_duration(round_seconds * len(rounds))
    threshold = format_percent(policy.threshold)
    say(Styled(f"{plural(len(rounds), 'round')} of one commit against itself, in {spent}.", "bold"))
    say()
    headers = [
        "BENCHMARK",
        "METRIC",
        "VALUE",
        "NOISE",
        f"DETECTS IN {spent}",
        f"TO DETECT {threshold}",
    ]
    print_table(headers, (_row(row, round_seconds) for row in rows), right=(2, 3, 4))
    say()
    say("NOISE is how much the ratio of the two sides varies from round to round.")
    say("DETECTS is the smallest change that a run of that length finds 4 times in 5.")
    if any((row.rounds_for_threshold or 0) > policy.max_rounds for row in rows):
        say(f"More than {policy.max_rounds} rounds need a higher `max-rounds` in the suite.")
    for caveat in caveats:
        say(Styled("Note: ", "yellow"), caveat)


def _row(row: Calibration, round_seconds: float) -> list[str]:
    needed = row.rounds_for_threshold
    return [
        row.name,
        row.metric,
        format_value(row.value, row.unit),
        "-" if row.noise is None else format_percent(row.noise),
        "too few rounds" if row.detectable is None else format_percent(row.detectable),
        f"{plural(needed, 'round')}, {format_duration(needed * round_seconds)}" if needed else "-",
    ]
