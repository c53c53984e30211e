"""Runs one comparison on a private fleet."""

import contextlib
from collections.abc import Iterator

from benchctl.client.client import Client
from benchctl.local.repository import LocalRepository
from benchctl.local.setup import REPOSITORY, LocalRunRequest, require_an_agent, set_up
from benchctl.local.warnings import shared_code_caveats
from benchctl.output.progress import wait_for
from benchfleet_shared.errors import InputError
from benchfleet_shared.suite.model import Suite
from benchfleet_shared.v1 import control_pb2 as pb


@contextlib.contextmanager
def compare_locally(request: LocalRunRequest) -> Iterator[tuple[Client, pb.Run]]:
    """Runs the comparison, and yields the finished run with a client for its coordinator.

    Inside the `with` block, the client can still fetch the run's samples and artifacts.
    """
    with set_up(request, _resolve_base) as local:
        client, name, suite = local.client, local.suite_name, local.suite
        run = client.submit(
            REPOSITORY,
            local.head.sha,
            base=local.base.sha,
            suite=name,
            inputs=request.inputs,
            options=request.options,
            suite_file=local.suite_file,
        )
        require_an_agent(run)
        run = wait_for(client, run.id, verbose=request.verbose)
        if client.agents()[0].hardware.nvidia.gpus and not local.uses_gpus:
            run.caveats.append(
                "This machine's GPUs were hidden; ask for them with --gpus or `runs-on`."
            )
        if others := [each for each in local.suite_names if each != name and not request.suite]:
            run.caveats.append(f"This is the suite {name}; --suite runs {' or '.join(others)}.")
        run.head.ref = local.head.ref
        if run.base.sha == local.base.sha:
            run.base.ref = local.base.ref
        if not request.options.against_itself and run.state == pb.STATE_SUCCEEDED:
            run.caveats.extend(
                shared_code_caveats(suite.run, bool(suite.build), local.repository.root)
            )
        yield client, run


def _resolve_base(
    request: LocalRunRequest, repository: LocalRepository, suite: Suite, head: pb.Commit
) -> pb.Commit:
    if request.options.against_itself or suite.sides != "commits":
        return head
    if request.base is not None:
        return pb.Commit(sha=repository.resolve(request.base), ref=request.base)
    sha, ref = repository.default_base(repository.resolve("HEAD"), tip=suite.base == "tip")
    if sha == head.sha:
        raise InputError(
            "there is nothing to compare: the working tree is the same as its merge base; "
            "change something, or name a base, as in `benchctl compare HEAD~1`"
        )
    return pb.Commit(sha=sha, ref=ref)
