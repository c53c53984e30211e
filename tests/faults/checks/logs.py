"""Every finished attempt's log is complete, up to its cap, and in order."""

import re

from benchfleet_coordinator.store.attempts import LOG
from tests.faults.cluster import LOG_LIMIT_BYTES
from tests.faults.evidence import by_id, grouped
from tests.faults.project import ROUNDS

# Today's words, and those of the old release.
_LIMIT = re.compile(
    r"\n==> The log is at its limit; its (last lines follow when the job ends"
    r"|end follows when the job does)\.\n"
)
_GAP = re.compile(r"==> [^\n]* of output left out here\.\n")
_CHECKING_OUT = "==> Checking out "
_BUILDING = "==> Building head\n"


def chunks_adjoin(evidence):
    ends = {}
    for chunk in evidence.db.chunks:
        file = chunk.attempt_id, chunk.path
        if chunk.start != ends.get(file, 0):
            yield f"{file} has a chunk at {chunk.start}, after {ends.get(file, 0)} bytes"
        ends[file] = chunk.start + chunk.size
        if (
            chunk.blob_key not in evidence.blobs
            or len(evidence.blobs[chunk.blob_key]) != chunk.size
        ):
            yield f"the blob {chunk.blob_key} is missing, or does not hold {chunk.size} bytes"


def lines_are_whole_and_in_order(evidence):
    """An attempt that was lost or cancelled may stop anywhere, but is in order up to there."""
    runs, jobs = by_id(evidence.db.runs), by_id(evidence.db.jobs)
    finished = {attempt.id for _, _, attempt in evidence.concluded()}
    for attempt in evidence.db.attempts:
        job = jobs[attempt.job_id]
        log = evidence.file(attempt, LOG).decode()
        inputs = runs[job.run_id].inputs
        flaws = _flaws_of_any(log, inputs["ticket"])
        if attempt.id in finished:
            flaws = [*flaws, *_flaws_of_finished(log, job, inputs)]
        yield from (f"the log of attempt {attempt.id} {flaw}" for flaw in flaws)


def _lines(ticket, count):
    return "".join(f"line {number} of ticket {ticket}\n" for number in range(1, count + 1))


def _parts(log):
    """What was kept before the gap and after it; or all, and None."""
    start, *end = _GAP.split(_LIMIT.sub("", log, count=1), maxsplit=1)
    return start, next(iter(end), None)


def _flaws_of_any(log, ticket):
    notes = re.findall(r"^==> .*", log, re.MULTILINE)
    if len(set(notes)) < len(notes):
        yield "repeats one of the agent's notes"
    if log and not log.startswith("==> Fetching"):
        yield "lacks its start"
    printed = re.split(r"\n?(?:printed |==> )", _parts(log)[0].partition(_BUILDING)[2])[0]
    if not _lines(ticket, printed.count("\n") + 1).startswith(printed):
        yield "has lines missing, doubled or out of order"


def _flaws_of_finished(log, job, inputs):
    if not log.endswith("==> Keeping artifacts\n"):
        yield "lacks its end"
    if job.collects:
        return
    rounds = re.findall(r"^==> Round (\d+)", log, re.MULTILINE)
    if job.state == "succeeded" and rounds != [str(1 + n // 2) for n in range(2 * ROUNDS)]:
        yield f"tells of the rounds {rounds}"
    start, end = _parts(log)
    said = re.search(r"^printed (\d+) lines$", end or start, re.MULTILINE)
    if not said or int(said[1]) < int(inputs["lines"]):
        yield "lacks the build's end"
        return
    whole = _lines(inputs["ticket"], int(said[1]))
    if end is None:
        if f"{_BUILDING}{whole}{said[0]}" not in start:
            yield f"does not hold all {said[1]} lines"
        return
    if not whole.endswith(end[: said.start()]):
        yield "has lines missing, doubled or out of order after its gap"
    # The notes on fetching are written before the cap starts to count.
    if (kept := len(start[start.find(_CHECKING_OUT) :]) + len(end)) != LOG_LIMIT_BYTES:
        yield f"was cut to {kept} bytes, where the cap is {LOG_LIMIT_BYTES}"


def followers_saw_the_same(evidence):
    jobs, attempts = grouped(evidence.db.jobs, "run_id"), grouped(evidence.db.attempts, "job_id")
    for ticket in evidence.tickets:
        for job in jobs[ticket.run_id] if ticket.spec.followed else ():
            for attempt in attempts[job.id]:
                if ticket.followed_logs.get(attempt.id, b"") != evidence.file(attempt, LOG):
                    yield f"the follower of attempt {attempt.id} was not sent what is stored"
