"""Shows a bisection or a backfill: its progress on stderr, and its report."""

import sys

from benchctl.client.client import Client
from benchctl.output.findings import print_causes, print_rows
from benchctl.output.progress import UNFINISHED, describe_job, wait_for
from benchctl.output.report import print_failure
from benchctl.output.terminal import Styled, print_json, print_table, say
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.reports import batch_json, batches, phrases
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import control_pb2 as pb


def wait_for_batch(client: Client, batch_id: str, *, verbose: bool = False) -> pb.Batch:
    """Prints a line for each run that ends, and returns the finished batch."""
    started, ended, told = set[str](), set[str](), set[str]()
    for batch in client.watch_batch(batch_id):
        for run in batch.runs:
            if batch.HasField("bisection") and run.id not in started:
                if run.id == batch.runs[-1].id:
                    _say_new_answers(batch, told)
                started.add(run.id)
                say(
                    f"{run.caveats[0][:-1]}: {run.base.sha[:10]} and {run.head.sha[:10]}",
                    stderr=True,
                )
                if run.jobs[0].waiting.unmet:
                    say(f"  {describe_job(run.jobs[0])}", stderr=True)
                if run.state in UNFINISHED and (verbose or sys.stderr.isatty()):
                    wait_for(client, run.id, verbose=verbose)
            if run.state not in UNFINISHED and run.id not in ended:
                ended.add(run.id)
                _say_ended(batch, run, len(ended))
    return batch


def _say_new_answers(batch: pb.Batch, told: set[str]) -> None:
    """Gives each answer as soon as it is known, since the search may go on for smaller changes."""
    for each in batches.answers(batch):
        if each.sentence not in told:
            told.add(each.sentence)
            names = phrases.list_in_brief([row.name for row in each.findings])
            say(Styled(f"For {names}: {each.sentence}", "bold"), stderr=True)


def _say_ended(batch: pb.Batch, run: pb.Run, number: int) -> None:
    result = batches.step_result(run)
    if batch.HasField("bisection"):
        say(f"  {result or 'Nothing could be compared.'}", stderr=True)
    elif run.state != pb.STATE_CANCELLED:
        measured = f"{run.head.sha[:10]} {run.subject}"
        say(f"[{number}/{len(batch.runs)}] {result or measured}", stderr=True)


def print_batch(batch: pb.Batch, *, as_json: bool, with_runs: bool = False) -> None:
    if as_json:
        print_json(batch_json.batch(batch))
    else:
        say(Styled(batches.headline(batch), "bold"))
        if batch.HasField("bisection"):
            _print_answers(batch)
        if with_runs and batch.runs:
            say()
            print_table(["RUN", "COMMIT", "STATE", "RESULT"], map(_run_row, batch.runs))
    if batch.bisection.HasField("failure"):
        print_failure(batch.bisection.failure, "")


def _print_answers(batch: pb.Batch) -> None:
    found = batches.answers(batch)
    say()
    for each in found:
        say(each.sentence)
        if each.origin.kind == pb.ORIGIN_KIND_CULPRIT:
            say("  ", Styled(each.origin.subject, "bold"))
        say()
        print_rows(each.findings)
        say()
        print_causes(each.explanations)
    for footnote in phrases.footnotes([row for each in found for row in each.findings]):
        say(footnote)
    for remark in batches.remarks(batch):
        say(Styled("Note: ", "yellow"), remark)
    say(Styled(batches.describe_ends(batch), "dim"))


def _run_row(run: pb.Run) -> list[str]:
    state = enum_word(run.state, pb.State) or "unknown"
    return [run.id, run.head.sha[:10], state, batches.step_result(run) or run.subject]


def exit_code(batch: pb.Batch) -> ExitCode:
    if batch.bisection.failure.bad_input:
        return ExitCode.BAD_INPUT
    return ExitCode.FINE if batches.has_answer(batch) else ExitCode.COULD_NOT_MEASURE
