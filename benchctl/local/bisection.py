"""Runs one bisection on a private fleet."""

from collections.abc import Mapping

from benchctl.local.repository import LocalRepository
from benchctl.local.setup import REPOSITORY, LocalRunRequest, require_an_agent, set_up
from benchctl.local.warnings import shared_code_caveats
from benchctl.output.batches import wait_for_batch
from benchctl.output.terminal import Styled, say
from benchfleet_shared.v1 import control_pb2 as pb


def bisect_locally(request: LocalRunRequest, cell: Mapping[str, str]) -> pb.Batch:
    """Searches from the request's base to its head, and returns the finished bisection."""
    with set_up(request, _good, commits_between=True) as local:
        batch = local.client.bisect(
            REPOSITORY,
            local.base.sha,
            local.head.sha,
            suite=local.suite_name,
            inputs=request.inputs,
            cell=cell,
            options=request.options,
            suite_file=local.suite_file,
        )
        require_an_agent(batch.runs[0])
        suite = local.suite
        for caveat in shared_code_caveats(suite.run, bool(suite.build), local.repository.root):
            say(Styled("Note: ", "yellow"), caveat, stderr=True)
        batch = wait_for_batch(local.client, batch.id, verbose=request.verbose)
    batch.bisection.good.ref, batch.bisection.bad.ref = local.base.ref, local.head.ref
    return batch


def _good(request: LocalRunRequest, repository: LocalRepository, *_: object) -> pb.Commit:
    assert request.base is not None
    return pb.Commit(sha=repository.resolve(request.base), ref=request.base)
