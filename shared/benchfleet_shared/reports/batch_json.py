"""What --json prints for a bisection or a backfill. Add fields, but never rename or remove one."""

from benchfleet_shared.model.verdicts import Finding
from benchfleet_shared.reports import run_json
from benchfleet_shared.reports.batches import answers
from benchfleet_shared.reports.run_json import Document
from benchfleet_shared.rpc.convert import enum_word, from_message
from benchfleet_shared.v1 import control_pb2 as pb

_LISTS = {
    pb.ORIGIN_KIND_CULPRIT: "culprits",
    pb.ORIGIN_KIND_RANGE: "ranges",
    pb.ORIGIN_KIND_DRIFT: "drifts",
    pb.ORIGIN_KIND_UNDECIDED: "undecided",
}


def batch(batch: pb.Batch) -> Document:
    return {
        "id": batch.id,
        "kind": batch.WhichOneof("kind"),
        "state": enum_word(batch.state, pb.State),
        "repository": batch.repository,
        "suite": batch.suite,
        "submitted_by": batch.submitted_by,
        "created_at": run_json.time(batch.created_at),
        "finished_at": run_json.time(batch.finished_at),
        **(_bisection(batch) if batch.HasField("bisection") else _backfill(batch.backfill)),
        "runs": [run_json.run(each) for each in batch.runs],
    }


def _backfill(backfill: pb.Backfill) -> Document:
    return {"branch": backfill.branch, "already_measured": backfill.already_measured}


def _bisection(batch: pb.Batch) -> Document:
    bisection = batch.bisection
    found: dict[str, list[Document]] = {name: [] for name in _LISTS.values()}
    for origin, findings, explanations in answers(batch):
        place = {
            "before": origin.before,
            "after": origin.after,
            "commits": list(origin.commits),
            "merge": origin.merge or None,
        }
        if origin.kind == pb.ORIGIN_KIND_CULPRIT:
            place |= {"commit": origin.after, "subject": origin.subject}
        for row in run_json.rows(findings, explanations):
            found[_LISTS[origin.kind]].append({**place, "benchmark": row.pop("name"), **row})
    failure = bisection.failure
    return {
        "good": {"sha": bisection.good.sha, "ref": bisection.good.ref},
        "bad": {"sha": bisection.bad.sha, "ref": bisection.bad.ref},
        "cell": dict(bisection.cell),
        "commits": bisection.commits,
        **found,
        "unsearched": list(bisection.unsearched),
        "skipped": list(bisection.skipped),
        "inconclusive": run_json.rows([from_message(e, Finding) for e in bisection.inconclusive]),
        "failure": {"message": failure.message, "output": failure.output}
        if failure.message
        else None,
    }
