"""Waits for a run's publications, and says what became of them."""

import math
import time

from benchctl.client.client import Client
from benchctl.output.terminal import Styled, say
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import control_pb2 as pb

_POLL_SECONDS = 0.2


def is_untried(publication: pb.Publication) -> bool:
    """Whether it has neither arrived nor failed yet."""
    return publication.state == pb.PUBLICATION_STATE_PENDING and not publication.error


def wait_until_tried(client: Client, run: pb.Run, seconds: float = math.inf) -> pb.Run:
    """Returns the run once each publication has arrived or failed, or after `seconds`."""
    deadline = time.monotonic() + seconds
    while any(map(is_untried, run.publications)) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        run = client.run(run.id)
    return run


def describe_place(publication: pb.Publication) -> str:
    return ", at ".join(filter(None, (publication.target, publication.address)))


def print_publications(run: pb.Run) -> None:
    for each in run.publications:
        state = (enum_word(each.state, pb.PublicationState) or "").replace("-", " ")
        error = f"; {each.error}" if each.error else ""
        say(f"To {describe_place(each)}: {state}", Styled(error, "bold red"), ".")


def warn_of_unpublished(run: pb.Run) -> None:
    """For a report on stdout that a person may not read."""
    for each in run.publications:
        if each.error:
            problem = f"not published to {each.target}: {each.error}"
            say(Styled("warning: ", "bold yellow"), problem, stderr=True)
