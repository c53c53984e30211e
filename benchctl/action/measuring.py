"""The action's first half: measures the event's change, on the runner or on a fleet."""

import contextlib
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from benchctl.action import events
from benchctl.action.commits import Checkout, Commits, find_repository
from benchctl.action.inputs import ActionInputs
from benchctl.action.outcome import Outcome
from benchctl.action.runner import Runner, workflow_commands_off
from benchctl.action.suites import choose_file
from benchctl.client.client import Client
from benchctl.local.cache import cache_root
from benchctl.local.comparison import compare_locally
from benchctl.local.setup import LocalRunRequest
from benchctl.output import downloads
from benchctl.output.progress import wait_for
from benchctl.output.report import print_run
from benchctl.output.terminal import say, say_outage
from benchfleet_shared.errors import BenchfleetError, InputError
from benchfleet_shared.model.verdicts import Verdict
from benchfleet_shared.reports import phrases
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import Endpoint
from benchfleet_shared.suite.load import choose_suite, load_suite_file
from benchfleet_shared.v1 import control_pb2 as pb


def measure(runner: Runner, inputs: ActionInputs, folder: Path) -> None:
    """Fill `folder` with the report and the outcome. An error becomes the outcome."""
    name, payload = runner.variable("EVENT_NAME"), runner.event_payload()
    folder.mkdir(parents=True, exist_ok=True)
    is_local = not inputs.text("coordinator")
    number = None
    with workflow_commands_off():
        try:
            change = events.change_of(name, payload, runner.variable("SHA"))
            number = change.number if isinstance(change, events.PullRequest) else None
            run = _measure(runner, inputs, change, folder)
            problem = "" if run else "Nothing to compare: the event has no commit with a parent"
            outcome = Outcome(run, problem, pull_number=number, is_local=is_local)
        except BenchfleetError as error:
            outcome = Outcome(None, str(error), error.exit_code, number, is_local)
    outcome.save(folder)
    runner.set_outputs(_outputs(outcome, folder))


def _measure(
    runner: Runner, inputs: ActionInputs, change: events.Change, folder: Path
) -> pb.Run | None:
    token = inputs.text("github-token")
    checkout = Checkout(find_repository(), runner.variable("SERVER_URL"), token)
    commits = checkout.commits_of(change, inputs.text("base"))
    if commits is None:
        return None
    is_local = not inputs.text("coordinator")
    with (
        _on_runner(inputs, checkout, commits)
        if is_local
        else _on_fleet(inputs, commits, runner.variable("REPOSITORY"))
    ) as (client, run):
        run.head.ref = commits.head.ref
        for known in filter(None, (commits.target, commits.base)):
            if run.base.sha == known.sha:
                run.base.ref = known.ref
        print_run(run, as_json=False, is_local=is_local)
        downloads.save_samples_and_log(client, run, folder)
        downloads.save_artifacts(client, client.artifacts(run.id), folder / "artifacts")
        downloads.save_report(client, run, folder)
    _rename_for_upload(folder)
    return run


def _rename_for_upload(folder: Path) -> None:
    """GitHub refuses a whole artifact for one name that Windows could not hold."""
    for path in sorted(folder.rglob("*"), reverse=True):  # A folder's files come before it.
        name = re.sub(r'["*:<>?|\r\n]', lambda found: quote(found[0]), path.name)
        path.rename(path.with_name(name))


@contextlib.contextmanager
def _on_runner(
    inputs: ActionInputs, checkout: Checkout, commits: Commits
) -> Iterator[tuple[Client, pb.Run]]:
    options, suite_inputs = inputs.measure_options(), inputs.suite_inputs()
    suite_name = inputs.text("suite") or None
    if not inputs.text("command") and (inputs.text("build") or inputs.text("format")):
        raise InputError("the inputs `build` and `format` need `command`; set it, or drop them")
    file = None if inputs.text("command") else choose_file(checkout, commits)
    base = commits.base
    if file:
        suite_name, suite = choose_suite(load_suite_file(file.data), suite_name)
        if suite.base == "tip" and commits.target and not inputs.text("base"):
            base = commits.target
    request = LocalRunRequest(
        repository=Path(),
        base=base.sha,
        head=commits.head.sha,
        command=inputs.text("command") or None,
        build=inputs.text("build") or None,
        format=inputs.text("format") or None,
        suite=suite_name,
        inputs=suite_inputs,
        options=options,
        suite_file=file.data if file else None,
        git_credentials=checkout.credentials,
    )
    with compare_locally(request) as (client, run):
        if file and file.caveat:
            run.caveats.append(file.caveat)
        yield client, run


@contextlib.contextmanager
def _on_fleet(
    inputs: ActionInputs, commits: Commits, hosted_name: str
) -> Iterator[tuple[Client, pb.Run]]:
    if inputs.text("command") or inputs.text("build") or inputs.text("format"):
        raise InputError("a fleet runs only the suite file; drop `command`, `build` and `format`")
    if not (token := inputs.text("coordinator-token")):
        raise InputError(
            "the input `coordinator-token` is empty, as every secret is for a fork's pull request; "
            "set it, or skip this job for forks"
        )
    address = Address.parse(inputs.text("coordinator"), "the input `coordinator`")
    authority = Path(path) if (path := inputs.text("tls-ca")) else None
    client = Client(Endpoint(address, authority=authority), token, say_outage)
    run = client.submit(
        inputs.text("repository") or hosted_name,
        commits.head.sha,
        base=commits.base.sha,
        suite=inputs.text("suite") or None,
        inputs=inputs.suite_inputs(),
        options=inputs.measure_options(),
    )
    say(f"Waiting for run {run.id}.", stderr=True)
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    try:
        finished = wait_for(client, run.id)
    except (KeyboardInterrupt, SystemExit):
        # The workflow was cancelled, so nobody would read the result.
        with contextlib.suppress(BenchfleetError):
            client.with_timeout(2).cancel(run.id)
        raise
    yield client, finished


def _outputs(outcome: Outcome, folder: Path) -> dict[str, object]:
    run = outcome.run or pb.Run()
    comparison = phrases.merged_comparison(run)
    counts = Counter(each.verdict for each in comparison.findings)
    return {
        "gate": comparison.gate or "",
        "exit-code": int(outcome.exit_code),
        "headline": outcome.headline,
        "regressed": counts[Verdict.REGRESSED],
        "improved": counts[Verdict.IMPROVED],
        "inconclusive": counts[Verdict.INCONCLUSIVE],
        "base": run.base.sha,
        "head": run.head.sha,
        "run": "" if outcome.is_local else run.id,
        "report": folder,
        "json": folder / "run.json" if outcome.run else "",
        "has-builds": "true" if cache_root().exists() else "false",
    }
