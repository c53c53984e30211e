"""The calls about bisections and backfills. An id may be cut to any prefix that is unique."""

from collections.abc import Iterator, Mapping

from benchctl.client.connection import ControlConnection
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.rpc.convert import to_message
from benchfleet_shared.v1 import control_pb2 as pb


class BatchClient(ControlConnection):
    """The part of `Client` that starts batches of runs, follows them and cancels them."""

    def bisect(
        self,
        repository: str,
        good: str,
        bad: str,
        *,
        suite: str | None = None,
        inputs: Mapping[str, str] | None = None,
        cell: Mapping[str, str] | None = None,
        options: MeasureOptions | None = None,
        suite_file: bytes | None = None,
    ) -> pb.Batch:
        """Starts a bisection. A `suite_file` replaces the repository's; it needs an admin token."""
        request = pb.StartBisectionRequest(
            repository=repository,
            good=good,
            bad=bad,
            suite=suite,
            inputs=inputs,
            cell=cell,
            adjustments=to_message(options, pb.Adjustments) if options else None,
            suite_file=suite_file,
        )
        return self._call_once(self._stub.StartBisection, request)

    def backfill(
        self,
        repository: str,
        commits: str = "",
        *,
        points: int | None = None,
        suite: str | None = None,
        inputs: Mapping[str, str] | None = None,
    ) -> pb.Batch:
        """Starts a backfill. `commits` is `OLD..NEW` or a ref; empty means the default branch."""
        request = pb.StartBackfillRequest(
            repository=repository, range=commits, points=points or 0, suite=suite, inputs=inputs
        )
        return self._call_once(self._stub.StartBackfill, request)

    def batch(self, batch_id: str) -> pb.Batch:
        return self._call(self._stub.GetBatch, pb.BatchRequest(batch_id=batch_id))

    def watch_batch(self, batch_id: str) -> Iterator[pb.Batch]:
        """Yields the batch as it is, and again when one of its runs changes, until it has ended."""
        return self._reconnecting_stream(self._stub.WatchBatch, pb.BatchRequest(batch_id=batch_id))

    def cancel_batch(self, batch_id: str) -> pb.Batch:
        """Asks for all its runs to stop. They have stopped only when `watch_batch` ends."""
        return self._call(self._stub.CancelBatch, pb.BatchRequest(batch_id=batch_id))
