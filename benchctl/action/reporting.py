"""The action's second half: the job's summary, the comment and the exit code."""

from pathlib import Path

from benchctl.action import events
from benchctl.action.comments import PullRequestApi, open_github
from benchctl.action.inputs import ActionInputs
from benchctl.action.outcome import Outcome
from benchctl.action.runner import Runner, annotate
from benchfleet_shared.errors import BenchfleetError, ExitCode, ForbiddenError, InputError

_NEEDS_PERMISSION = "give the job the permission `pull-requests: write`"


def report(runner: Runner, inputs: ActionInputs, folder: Path) -> ExitCode:
    """Show the outcome in `folder`, and return the job's exit code."""
    payload = runner.event_payload()
    if earlier := events.earlier_workflow(payload):
        _comment_for(earlier, runner, inputs, folder)
        return ExitCode.FINE
    outcome = Outcome.load(folder)
    text = outcome.to_markdown(inputs.text("report-url"))
    runner.add_summary(text)
    if outcome.pull_number and inputs.flag("comment"):
        pull = events.change_of(runner.variable("EVENT_NAME"), payload, runner.variable("SHA"))
        assert isinstance(pull, events.PullRequest)
        try:
            _comment(runner, inputs, pull.number, pull.head, text)
        except BenchfleetError as error:
            _explain_missing_comment(error, pull)
    is_excused = outcome.exit_code == ExitCode.GATE_FAILED and not inputs.flag("fail")
    if outcome.exit_code:
        annotate("warning" if is_excused else "error", outcome.headline)
    return ExitCode.FINE if is_excused else outcome.exit_code


def _comment_for(
    earlier: events.WorkflowRun, runner: Runner, inputs: ActionInputs, folder: Path
) -> None:
    """Post what another workflow has measured. A fork may have written any of it."""
    if earlier.event != "pull_request" or earlier.conclusion in ("cancelled", "skipped"):
        print("No comment: that workflow did not measure a pull request.")
        return
    if not any(folder.iterdir()):
        annotate("notice", f"No comment: that workflow left no artifact named {inputs.name()}.")
        return
    outcome = Outcome.load(folder)
    if not outcome.pull_number or earlier.head_repository is None:
        raise InputError("the result names no pull request, or its repository is gone")
    run_url = f"{runner.variable('SERVER_URL')}/{runner.variable('REPOSITORY')}/actions/runs"
    text = outcome.to_markdown(f"{run_url}/{earlier.id}#artifacts")
    try:
        _comment(
            runner, inputs, outcome.pull_number, earlier.head_sha, text, earlier.head_repository.id
        )
    except ForbiddenError as error:
        raise ForbiddenError(f"{error}; {_NEEDS_PERMISSION}") from error


def _comment(
    runner: Runner,
    inputs: ActionInputs,
    number: int,
    head: str,
    text: str,
    head_repository_id: int | None = None,
) -> None:
    """Comment only on a pull request that is at `head`, and so never over a newer result."""
    with open_github(runner.variable("API_URL"), inputs.text("github-token")) as http:
        api = PullRequestApi(http, runner.variable("REPOSITORY"), number)
        now = api.read().head
        if now.sha == head and head_repository_id in (None, now.repo and now.repo.id):
            api.keep_comment(text, f"action:{inputs.name()}")
        else:
            annotate("notice", f"No comment: {head[:10]} is not the newest commit of #{number}.")


def _explain_missing_comment(error: BenchfleetError, pull: events.PullRequest) -> None:
    if not isinstance(error, ForbiddenError):
        annotate("warning", f"No comment: {error}. The job's summary has the result.")
    elif pull.is_fork:
        annotate(
            "notice",
            "No comment: a fork's token is read-only. The job's summary has the result, and a "
            "second workflow on workflow_run can post it.",
        )
    else:
        annotate("warning", f"No comment: {error}; {_NEEDS_PERMISSION}.")
