"""`benchctl demo`."""

import os
import sys

import typer

from benchctl.options import Json
from benchctl.terminal import Styled, say
from benchfleet_shared.errors import ExitCode


def demo(as_json: Json = False) -> None:
    """Watch a small fleet judge a change to a generated repository."""
    from benchctl import demo_project
    from benchctl.listings import print_agents
    from benchctl.local.fleet import PrivateFleet, scratch_folder
    from benchctl.progress import wait_for
    from benchctl.report import print_run
    from benchfleet_shared.v1 import control_pb2 as pb

    with scratch_folder() as folder, PrivateFleet(folder, os.environ) as fleet:
        say("Starting a coordinator and two agents.", stderr=True)
        client = fleet.start_coordinator()
        fleet.start_agents(["agent-1", "agent-2"])
        if not as_json:
            print_agents(client.agents())
            say()
        demo_project.create(folder / "demo", sys.executable)
        fleet.add_repository("demo", folder / "demo")
        story = "slows count_words, speeds up unique_words and leaves checksum alone"
        say(f"Comparing main with a branch that {story}.", stderr=True)
        request = pb.SubmitRunRequest(repository="demo", head=demo_project.BRANCH)
        run = wait_for(client, client.call(client.stub.SubmitRun, request).id)
    say(stderr=True)
    print_run(run, as_json=as_json, titled=False)
    if not as_json:
        say()
        say(Styled("On a pull request, this would be the comment:", "bold"))
        say()
        print_run(run, as_json=False, as_markdown=True)
    # The gate is meant to fail here; only a failure to measure is an error.
    raise typer.Exit(
        ExitCode.FINE if run.state == pb.STATE_SUCCEEDED else ExitCode.COULD_NOT_MEASURE
    )
