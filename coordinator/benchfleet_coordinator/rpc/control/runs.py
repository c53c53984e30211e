"""The methods about runs and their outputs."""

from collections.abc import AsyncIterator

from benchfleet_coordinator.operations import outputs, runs
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.rpc.methods import calls
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import State
from benchfleet_shared.rpc.convert import enum_member, from_message
from benchfleet_shared.v1 import control_pb2 as pb


class RunMethods:
    """The part of `ControlService` that submits, reads and changes runs."""

    _services: Services

    @calls(runs.submit_run, runs.submit_run_with_suite_file)
    async def SubmitRun(self, request: pb.SubmitRunRequest, actor: Actor) -> pb.Run:
        submission = Submission(
            repository=request.repository,
            head=request.head,
            base=request.base or None,
            suite=request.suite or None,
            inputs=request.inputs,
            options=from_message(request.adjustments, MeasureOptions),
        )
        key = request.idempotency_key
        if request.HasField("suite_file"):
            return await runs.submit_run_with_suite_file(
                self._services, actor, submission, request.suite_file, key
            )
        return await runs.submit_run(self._services, actor, submission, key)

    @calls(runs.list_runs)
    async def ListRuns(self, request: pb.ListRunsRequest, actor: Actor) -> pb.ListRunsResponse:
        state = enum_member(request.state, State, pb.State)
        verdict = enum_member(request.verdict, RunVerdict, pb.RunVerdict)
        found = await runs.list_runs(
            self._services, actor, request.repository or None, state, request.limit, verdict=verdict
        )
        return pb.ListRunsResponse(runs=found)

    @calls(runs.get_run)
    async def GetRun(self, request: pb.RunRequest, actor: Actor) -> pb.Run:
        return await runs.get_run(self._services, actor, request.run_id)

    @calls(runs.watch_run)
    def WatchRun(self, request: pb.RunRequest, actor: Actor) -> AsyncIterator[pb.Run]:
        return runs.watch_run(self._services, actor, request.run_id)

    @calls(runs.cancel_run)
    async def CancelRun(self, request: pb.RunRequest, actor: Actor) -> pb.Run:
        return await runs.cancel_run(self._services, actor, request.run_id)

    @calls(runs.approve_run)
    async def ApproveRun(self, request: pb.RunRequest, actor: Actor) -> pb.Run:
        return await runs.approve_run(self._services, actor, request.run_id)

    @calls(runs.accept_run)
    async def AcceptRun(self, request: pb.AcceptRunRequest, actor: Actor) -> pb.Run:
        return await runs.accept_run(
            self._services, actor, request.run_id, request.reason, list(request.benchmarks)
        )

    @calls(runs.retry_run)
    async def RetryRun(self, request: pb.RunRequest, actor: Actor) -> pb.Run:
        return await runs.retry_run(self._services, actor, request.run_id, request.idempotency_key)

    @calls(runs.publish_run, runs.publish_run_to)
    async def PublishRun(self, request: pb.PublishRunRequest, actor: Actor) -> pb.Run:
        # The request's optional fields are the keys of a `publish` section.
        place = {field.name: value for field, value in request.ListFields() if field.has_presence}
        if place:
            return await runs.publish_run_to(self._services, actor, request.run_id, place)
        return await runs.publish_run(self._services, actor, request.run_id)

    @calls(outputs.read_log)
    def ReadLog(self, request: pb.ReadLogRequest, actor: Actor) -> AsyncIterator[pb.LogChunk]:
        return outputs.read_log(
            self._services,
            actor,
            request.run_id,
            request.offsets,
            follow=request.follow,
            job_id=request.job_id or None,
        )

    @calls(outputs.read_rounds)
    def ReadRounds(self, request: pb.RunRequest, actor: Actor) -> AsyncIterator[pb.JobRound]:
        return outputs.read_rounds(self._services, actor, request.run_id)

    @calls(outputs.list_artifacts)
    async def ListArtifacts(self, request: pb.RunRequest, actor: Actor) -> pb.ListArtifactsResponse:
        found = await outputs.list_artifacts(self._services, actor, request.run_id)
        return pb.ListArtifactsResponse(artifacts=found)

    @calls(outputs.get_artifact)
    async def ReadArtifact(
        self, request: pb.ReadArtifactRequest, actor: Actor
    ) -> AsyncIterator[pb.ArtifactData]:
        file = await outputs.get_artifact(self._services, actor, request.job_id, request.path)
        async for data in file.stream(self._services.blobs):
            yield pb.ArtifactData(data=data)
