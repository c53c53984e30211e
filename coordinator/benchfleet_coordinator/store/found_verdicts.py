"""The verdicts that runs have found: recording them, and filtering runs by them."""

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from benchfleet_coordinator.store.tables.core import FoundVerdict, Job, Result, Run
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.verdicts import GateResult
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import verdicts_pb2


def record(session: Session, run_id: str, comparison: verdicts_pb2.Comparison) -> None:
    """Note the verdicts of one of the run's jobs, which has succeeded."""
    numbers = {each.verdict for each in comparison.findings}
    words = {enum_word(each, verdicts_pb2.Verdict) for each in numbers}
    found = {each for each in RunVerdict if each in words}
    if comparison.unjudged:
        found.add(RunVerdict.NOT_JUDGED)
    if not found:
        return
    known = session.exec(select(col(FoundVerdict.verdict)).where(FoundVerdict.run_id == run_id))
    session.add_all(FoundVerdict(run_id=run_id, verdict=each) for each in found - set(known))


def has(verdict: RunVerdict) -> ColumnElement[bool]:
    """The condition that a run has this verdict."""
    if verdict == RunVerdict.GATE_FAILED:
        jobs = select(Job.id).join(Result).where(Job.run_id == Run.id)
        return jobs.where(Result.gate == GateResult.FAILED).exists()
    found = select(FoundVerdict.run_id).where(FoundVerdict.run_id == Run.id)
    has_it = found.where(FoundVerdict.verdict == verdict).exists()
    if verdict == RunVerdict.UNCHANGED:
        has_other = found.where(FoundVerdict.verdict != verdict).exists()
        return has_it & ~has_other & ~has(RunVerdict.GATE_FAILED)
    return has_it
