"""What must hold after any campaign. Each check yields what it finds wrong, a line each."""

from tests.faults.checks import logs, programs, pulls, results, states

CHECKS = [
    states.accepted_runs_exist_once,
    states.runs_end_as_they_must,
    states.events_agree,
    results.rounds_and_results,
    results.series_points,
    results.artifacts,
    logs.chunks_adjoin,
    logs.lines_are_whole_and_in_order,
    logs.followers_saw_the_same,
    pulls.one_comment_with_the_answer,
    pulls.one_completed_check_a_run,
    programs.stopped_cleanly,
]


def violations(evidence):
    return [f"{check.__name__}: {line}" for check in CHECKS for line in check(evidence)]
