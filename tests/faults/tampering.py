"""Ways to spoil a sound campaign's evidence, each with the check that must then object."""

import copy

from benchfleet_coordinator.store.attempts import LOG
from tests.faults.checks import logs, programs, pulls, results, states
from tests.faults.workload import PAST_THE_CAP

TAMPERINGS = []


def caught_by(check):
    def register(spoil):
        TAMPERINGS.append((spoil, check))
        return spoil

    return register


def _measured(evidence, lines=100):
    """A run by hand that succeeded, with its first job and that job's last attempt."""
    return next(
        (run, job, attempt)
        for run, job, attempt in evidence.concluded()
        if run.state == "succeeded" and not job.collects and run.inputs["lines"] == str(lines)
    )


def _row(rows, **values):
    return next(row for row in rows if values.items() <= vars(row).items())


def _rewrite(evidence, attempt, old, new, path=LOG):
    content = evidence.file(attempt, path)
    assert old in content
    keys = [e.blob_key for e in evidence.db.chunks if (e.attempt_id, e.path) == (attempt.id, path)]
    evidence.blobs |= dict.fromkeys(keys, b"") | {keys[0]: content.replace(old, new, 1)}


def _line(run, number):
    return f"line {number} of ticket {run.inputs['ticket']}\n".encode()


@caught_by(states.accepted_runs_exist_once)
def lose_a_run(evidence):
    evidence.db.runs.remove(_measured(evidence)[0])


@caught_by(states.accepted_runs_exist_once)
def double_a_run(evidence):
    evidence.db.runs.append(_measured(evidence)[0])


@caught_by(states.runs_end_as_they_must)
def leave_a_job_running(evidence):
    _measured(evidence)[1].state = "running"


@caught_by(states.events_agree)
def end_a_job_twice(evidence):
    evidence.db.events.append(_row(evidence.db.events, state="succeeded"))


@caught_by(states.events_agree)
def leave_an_attempt_live(evidence):
    evidence.db.attempts[0].finished_at = None


@caught_by(results.rounds_and_results)
def lose_a_result(evidence):
    evidence.db.results.pop()


@caught_by(results.rounds_and_results)
def lose_a_round(evidence):
    evidence.db.rounds.remove(_row(evidence.db.rounds, attempt_id=_measured(evidence)[2].id))


@caught_by(results.rounds_and_results)
def double_a_round(evidence):
    evidence.db.rounds.append(_row(evidence.db.rounds, attempt_id=_measured(evidence)[2].id))


@caught_by(results.series_points)
def lose_a_point(evidence):
    evidence.db.points.pop()


@caught_by(results.series_points)
def double_a_point(evidence):
    evidence.db.points.append(evidence.db.points[0])


@caught_by(results.artifacts)
def cut_an_artifact_short(evidence):
    _rewrite(evidence, _measured(evidence)[2], b"\n", b"", "head/ticket.txt")


@caught_by(logs.chunks_adjoin)
def lose_a_blob(evidence):
    del evidence.blobs[evidence.db.chunks[0].blob_key]


@caught_by(logs.lines_are_whole_and_in_order)
def swap_two_lines(evidence):
    run, _, attempt = _measured(evidence)
    _rewrite(evidence, attempt, _line(run, 7) + _line(run, 8), _line(run, 8) + _line(run, 7))


@caught_by(logs.lines_are_whole_and_in_order)
def lose_the_last_line_of_a_build(evidence):
    run, _, attempt = _measured(evidence)
    log = evidence.file(attempt, LOG)
    last = log.count(f" of ticket {run.inputs['ticket']}\n".encode())
    _rewrite(evidence, attempt, _line(run, last), b"")


@caught_by(logs.lines_are_whole_and_in_order)
def double_a_line_past_the_cap(evidence):
    run, _, attempt = _measured(evidence, PAST_THE_CAP)
    _rewrite(evidence, attempt, _line(run, PAST_THE_CAP - 1), _line(run, PAST_THE_CAP))


@caught_by(logs.lines_are_whole_and_in_order)
def lose_the_end_of_a_log(evidence):
    _rewrite(evidence, _measured(evidence)[2], b"==> Keeping artifacts\n", b"")


@caught_by(logs.followers_saw_the_same)
def send_a_follower_something_twice(evidence):
    followed = next(each.followed_logs for each in evidence.tickets if each.followed_logs)
    next(iter(followed.values())).extend(b"again")


@caught_by(pulls.one_comment_with_the_answer)
def comment_twice(evidence):
    evidence.comments[1] *= 2


@caught_by(pulls.one_comment_with_the_answer)
def leave_the_answer_for_another_commit(evidence):
    evidence.comments[1] = evidence.comments[2]


@caught_by(pulls.one_completed_check_a_run)
def leave_a_check_in_progress(evidence):
    evidence.check_runs[0].status = "in_progress"


@caught_by(programs.stopped_cleanly)
def leave_a_process(evidence):
    evidence.processes_left.append("1: sleep 600")


def unnoticed(evidence):
    """The names of the tamperings that their checks let pass."""
    for spoil, check in TAMPERINGS:
        spoil(spoilt := copy.deepcopy(evidence))
        if not any(check(spoilt)):
            yield spoil.__name__
