"""`benchctl demo`."""

import contextlib
import os
import signal
import sys
from typing import Annotated

import typer

from benchctl.commands.options import Json
from benchctl.output.terminal import Styled, print_json, say
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.model.states import Role


def demo(
    serve: Annotated[
        bool,
        typer.Option("--serve", help="Measure more runs, and serve the dashboard until Ctrl-C."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Try benchfleet on a generated example repository.

    Starts a temporary coordinator and two agents on this machine, and compares two branches.
    """
    if serve:
        with contextlib.suppress(KeyboardInterrupt):
            _serve(as_json)
    else:
        _compare_once(as_json)


def _serve(as_json: bool) -> None:
    from benchctl.demo import project
    from benchctl.local.fleet import PrivateFleet, scratch_folder

    with scratch_folder() as folder, PrivateFleet(folder, os.environ) as fleet:
        say("Starting a coordinator and two agents.", stderr=True)
        project.create(folder / "demo", sys.executable)
        commits = project.add_history(folder / "demo", sys.executable)
        client = fleet.start_coordinator(dashboard=True)
        client.add_repository("demo", str(folder / "demo"))
        client.update_repository("demo", public=True)
        token = client.create_token(Role.SUBMIT, name="demo").secret
        _show_dashboard_address(fleet.dashboard_url, token, as_json)
        runs = [(project.BRANCH, "text"), ("main", project.MATRIX_SUITE)]
        # All are queued before an agent starts, so that submitting disturbs no measurement.
        for head, suite in [*runs, *((commit, "text") for commit in commits)]:
            client.submit("demo", head, suite=suite)
        fleet.start_agents(["agent-1", "agent-2"])
        summary = f"a branch against main, a matrix suite, and {len(commits)} commits of main"
        say(f"Measuring {summary}. This takes about a minute; Ctrl-C ends the demo.", stderr=True)
        while True:
            signal.pause()


def _show_dashboard_address(url: str, token: str, as_json: bool) -> None:
    if as_json:
        print_json({"url": url, "token": token})
    else:
        say("The dashboard is at ", Styled(url, "bold"))
        say(f"To see the queue and the agents, or to start a run, sign in with {token}")
    sys.stdout.flush()


def _compare_once(as_json: bool) -> None:
    from benchctl.demo import project
    from benchctl.local.fleet import PrivateFleet, scratch_folder
    from benchctl.output.listings import print_agents
    from benchctl.output.progress import wait_for
    from benchctl.output.report import print_run
    from benchfleet_shared.v1 import control_pb2 as pb

    with scratch_folder() as folder, PrivateFleet(folder, os.environ) as fleet:
        say("Starting a coordinator and two agents.", stderr=True)
        client = fleet.start_coordinator()
        fleet.start_agents(["agent-1", "agent-2"])
        if not as_json:
            print_agents(client.agents())
            say()
        project.create(folder / "demo", sys.executable)
        client.add_repository("demo", str(folder / "demo"))
        summary = "slows count_words, speeds up unique_words and leaves checksum alone"
        say(f"Comparing main with a branch that {summary}.", stderr=True)
        run = wait_for(client, client.submit("demo", project.BRANCH).id)
    say(stderr=True)
    print_run(run, as_json=as_json, is_local=True)
    if not as_json:
        say()
        say(Styled("On a pull request, this would be the comment:", "bold"))
        say()
        print_run(run, as_json=False, as_markdown=True)
    # The gate is meant to fail here; only a failure to measure is an error.
    raise typer.Exit(
        ExitCode.FINE if run.state == pb.STATE_SUCCEEDED else ExitCode.COULD_NOT_MEASURE
    )
