"""Every pull request has exactly one comment, with the final answer."""

from tests.faults.evidence import by_id, grouped
from tests.faults.project import BASE_NANOSECONDS


def one_comment_with_the_answer(evidence):
    runs, triggers = by_id(evidence.db.runs), grouped(evidence.db.triggers, "pull_number")
    for pull in evidence.pulls:
        commits = [runs[trigger.run_id].head_sha for trigger in triggers[pull.number]]
        if pull.sha not in commits or len(set(commits)) < len(commits):
            yield f"#{pull.number} is at {pull.sha}, and has runs of {commits}"
        comments = evidence.comments[pull.number]
        row = f"| **regressed** | `parse` | value | {BASE_NANOSECONDS} ns | {pull.nanoseconds} ns |"
        if not (len(comments) == 1 and row in comments[0] and "The gate fails." in comments[0]):
            yield f"#{pull.number} has the comments {[each[:300] for each in comments]}"
    for message in evidence.db.outbox:
        if message.due_at or message.error:
            yield f"the {message.post} for {message.subject} is undelivered: {message.error}"


def one_completed_check_a_run(evidence):
    checks, runs = grouped(evidence.check_runs, "external_id"), by_id(evidence.db.runs)
    for trigger in evidence.db.triggers:
        run = runs[trigger.run_id]
        found = [(each.status, each.conclusion) for each in checks[run.id]]
        if found != [("completed", "cancelled" if run.state == "cancelled" else "failure")]:
            yield f"run {run.id} is {run.state}, and has the checks {found}"
