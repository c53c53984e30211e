"""The calls about runs. A run's id may be cut to any prefix that is unique."""

from collections.abc import Iterator, Mapping, Sequence

from benchctl.client.connection import ControlConnection
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import State
from benchfleet_shared.rpc.convert import enum_number, to_message
from benchfleet_shared.v1 import control_pb2 as pb


class RunClient(ControlConnection):
    """The part of `Client` that starts runs, follows them and reads their results."""

    def submit(
        self,
        repository: str,
        head: str,
        *,
        base: str | None = None,
        suite: str | None = None,
        inputs: Mapping[str, str] | None = None,
        options: MeasureOptions | None = None,
        suite_file: bytes | None = None,
        idempotency_key: str | None = None,
    ) -> pb.Run:
        """Queues a run. A `suite_file` replaces the repository's, and needs an admin token."""
        request = pb.SubmitRunRequest(
            repository=repository,
            head=head,
            base=base,
            suite=suite,
            inputs=inputs,
            adjustments=to_message(options, pb.Adjustments) if options else None,
            suite_file=suite_file,
            idempotency_key=idempotency_key or "",
        )
        return self._call_once(self._stub.SubmitRun, request)

    def runs(
        self,
        *,
        repository: str | None = None,
        state: State | None = None,
        verdict: RunVerdict | None = None,
        limit: int | None = None,
    ) -> Sequence[pb.Run]:
        """Lists runs, newest first, without their findings."""
        request = pb.ListRunsRequest(
            repository=repository,
            state=enum_number(state, pb.State),
            verdict=enum_number(verdict, pb.RunVerdict),
            limit=limit or 0,
        )
        return self._call(self._stub.ListRuns, request).runs

    def run(self, run_id: str) -> pb.Run:
        return self._call(self._stub.GetRun, pb.RunRequest(run_id=run_id))

    def watch(self, run_id: str) -> Iterator[pb.Run]:
        """Yields the run as it is, and again after each change, until it has finished."""
        return self._reconnecting_stream(self._stub.WatchRun, pb.RunRequest(run_id=run_id))

    def cancel(self, run_id: str) -> pb.Run:
        """Asks for the run to stop. Its processes are gone only when `watch` ends."""
        return self._call(self._stub.CancelRun, pb.RunRequest(run_id=run_id))

    def approve(self, run_id: str) -> pb.Run:
        """Lets a run that awaits approval into the queue."""
        return self._call(self._stub.ApproveRun, pb.RunRequest(run_id=run_id))

    def accept(self, run_id: str, reason: str, benchmarks: Sequence[str] = ()) -> pb.Run:
        """Accepts the regressions that match a pattern of `benchmarks`, or else all of them."""
        request = pb.AcceptRunRequest(run_id=run_id, reason=reason, benchmarks=benchmarks)
        return self._call(self._stub.AcceptRun, request)

    def retry(self, run_id: str) -> pb.Run:
        """Queues a new run of the same commits and settings, and returns it."""
        return self._call_once(self._stub.RetryRun, pb.RunRequest(run_id=run_id))

    def publish(
        self,
        run_id: str,
        *,
        branch: str | None = None,
        path: str | None = None,
        hub: str | None = None,
        hub_type: str | None = None,
    ) -> pb.Run:
        """Queues the run's publication: to `branch`, to `hub`, or else where its suite says."""
        request = pb.PublishRunRequest(
            run_id=run_id, branch=branch, path=path, hub=hub, type=hub_type
        )
        return self._call(self._stub.PublishRun, request)

    def log(self, run_id: str, *, follow: bool, job_id: str | None = None) -> Iterator[pb.LogChunk]:
        """Yields the log of one job, or of all. With `follow`, it goes on until the run ends.

        It waits for an absent coordinator from the start, since a log can stay empty for long.
        Call `run` first to fail at once on a wrong address.
        """
        request = pb.ReadLogRequest(run_id=run_id, follow=follow, job_id=job_id)
        for chunk in self._reconnecting_stream(self._stub.ReadLog, request, has_answered=True):
            # After a reconnection, the log goes on from here.
            request.offsets[chunk.attempt_id] = chunk.offset + len(chunk.data)
            yield chunk

    def rounds(self, run_id: str) -> Iterator[pb.JobRound]:
        """Yields the rounds of every job, with their samples. Voided rounds are among them."""
        return self._stream(self._stub.ReadRounds, pb.RunRequest(run_id=run_id))

    def artifacts(self, run_id: str) -> Sequence[pb.Artifact]:
        return self._call(self._stub.ListArtifacts, pb.RunRequest(run_id=run_id)).artifacts

    def read_artifact(self, job_id: str, path: str) -> Iterator[bytes]:
        """Yields an artifact's content in chunks."""
        request = pb.ReadArtifactRequest(job_id=job_id, path=path)
        return (chunk.data for chunk in self._stream(self._stub.ReadArtifact, request))
