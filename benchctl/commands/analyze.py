"""`benchctl analyze`."""

import dataclasses
import gc
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands import measure_options, options
from benchctl.output.terminal import Styled, say
from benchfleet_shared.errors import ExitCode, InputError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.policy import Gate, Policy
from benchfleet_shared.text.quantities import format_percent, plural


def analyze(
    files: Annotated[
        list[str],
        typer.Argument(metavar="SAMPLES.csv...", help="As `runs samples` writes; - is stdin."),
    ],
    threshold: measure_options.Threshold = None,
    suite: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Judge by this suite's settings in ./.benchfleet.yml."),
    ] = None,
    job: Annotated[
        str | None, typer.Option(metavar="ID", help="Needed if a file holds several jobs.")
    ] = None,
    everything: options.All = False,
    as_json: options.Json = False,
) -> None:
    """Judge recorded samples, stopping where a live run would have."""
    from benchctl.csv_files.samples import read_samples
    from benchctl.output.findings import print_comparison
    from benchfleet_shared.model.rules import unmatched_overrides
    from benchfleet_shared.model.verdicts import GateResult
    from benchfleet_shared.reports import run_json
    from benchfleet_shared.stats.stopping import replay

    gc.disable()  # Samples hold no cycles, and searching a million of them takes half a second.
    adjustments = measure_options.parse_measure_options(None, None, threshold)
    policy = _policy_of(suite, adjustments) if suite else Policy(gate=Gate())
    if adjustments.threshold is not None:
        policy = dataclasses.replace(policy, threshold=adjustments.threshold)
    gate_failed = unjudged = False
    for index, name in enumerate(files):
        comparison, reason = replay(read_samples(_read(name), name, job), policy)
        gate_failed |= comparison.gate == GateResult.FAILED
        unjudged |= bool(comparison.unjudged)
        caveats = unmatched_overrides([(e.name, e.metric) for e in comparison.findings], policy)
        if as_json:
            about = {"id": name, "cell": {}, "state": "succeeded", "attempts": 1}
            settings = {"threshold": policy.threshold, "false_alarm_rate": policy.false_alarm_rate}
            found = run_json.comparison(comparison) | {"stop_reason": reason, "caveats": caveats}
            print(json.dumps(about | settings | found, allow_nan=False))
            continue
        if index:
            say()
        print_comparison(comparison, everything=everything)
        say()
        for caveat in caveats:
            say(Styled("Note: ", "yellow"), caveat)
        used = f"{plural(comparison.rounds, 'round')} of {name} ({reason})"
        say(Styled(f"{used}. Threshold {format_percent(policy.threshold)}.", "dim"))
    if gate_failed:
        raise typer.Exit(ExitCode.GATE_FAILED)
    raise typer.Exit(ExitCode.COULD_NOT_MEASURE if unjudged else ExitCode.FINE)


def _policy_of(suite: str, adjustments: MeasureOptions) -> Policy:
    from benchfleet_shared.model.limits import SUITE_FILE
    from benchfleet_shared.suite.load import choose_suite, load_suite_file
    from benchfleet_shared.suite.planning import make_policy

    return make_policy(choose_suite(load_suite_file(_read(SUITE_FILE)), suite)[1], adjustments)


def _read(name: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from error
