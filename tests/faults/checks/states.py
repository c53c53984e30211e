"""Every accepted run is in exactly one final state, and its events agree."""

import itertools
import re

from tests.faults.evidence import grouped

# A repeat of `running` is a request to cancel.
_HISTORY = re.compile(
    r"queued( running queued)*( running (running )*(succeeded|failed)|( running)* cancelled)"
)


def accepted_runs_exist_once(evidence):
    made = {}
    for run in evidence.db.runs:
        made.setdefault(int(run.inputs["ticket"]), []).append(run.id)
    for ticket in evidence.tickets:
        ids = made.get(ticket.number, [])
        if ids != [ticket.run_id]:
            yield f"ticket {ticket.number} was answered with {ticket.run_id}, but made {ids}"


def runs_end_as_they_must(evidence):
    tickets = {each.number: each for each in evidence.tickets}
    newest = {pull.sha for pull in evidence.pulls}
    jobs = grouped(evidence.db.jobs, "run_id")
    for run in evidence.db.runs:
        if ticket := tickets.get(int(run.inputs["ticket"])):
            allowed = _endings_of(ticket)
        else:
            allowed = {"succeeded"} if run.head_sha in newest else {"succeeded", "cancelled"}
        states = {str(job.state) for job in jobs[run.id]}
        worst = "cancelled" if "cancelled" in states else min(states, default=None)
        if not (run.finished_at and run.state == worst and run.state in allowed):
            yield f"run {run.id} is {run.state} with jobs {states}, and should be {allowed}"


def _endings_of(ticket):
    spec = ticket.spec
    left_alone = "failed" if spec.exit else "succeeded"
    if not spec.cancelled:
        return {left_alone}
    return {"cancelled"} if spec.held else {"cancelled", left_alone}


def events_agree(evidence):
    events = grouped(evidence.db.events, "job_id")
    attempts = grouped(evidence.db.attempts, "job_id")
    for job in evidence.db.jobs:
        states = [str(event.state) for event in events[job.id]]
        if not (_HISTORY.fullmatch(" ".join(states)) and states[-1] == job.state):
            yield f"job {job.id} is {job.state} after the events {states}"
        starts = list(itertools.pairwise(states)).count(("queued", "running"))
        numbers = sorted(each.number for each in attempts[job.id] if each.finished_at)
        if len(attempts[job.id]) != starts or numbers != list(range(1, starts + 1)):
            yield f"job {job.id} started {starts} times, and its ended attempts are {numbers}"
