"""Sends an import to the coordinator, in requests of a size that it accepts."""

from benchctl.client.client import Client
from benchctl.history_files.read_file import ImportedHistory
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.text.sanitize import one_line
from benchfleet_shared.v1 import control_pb2, history_pb2

_BATCH_RECORDS = 20_000


def store_history(
    client: Client, repository: str, history: ImportedHistory, source: str
) -> control_pb2.ImportHistoryResponse:
    """Returns how many points were added, and how many were there already."""
    records = _with_each_undated_commit_first(history.records)
    total = control_pb2.ImportHistoryResponse()
    for start in range(0, len(records), _BATCH_RECORDS):
        batch = records[start : start + _BATCH_RECORDS]
        try:
            stored = client.import_history(
                repository, batch, source=source, import_id=total.import_id
            )
        except NotFoundError as error:
            words = str(error).split()
            if file := next((history.undated[w] for w in words if w in history.undated), None):
                raise NotFoundError(one_line(f"{file}: {error}")) from error
            raise
        total.added += stored.added
        total.known += stored.known
        total.import_id = stored.import_id
    return total


def _with_each_undated_commit_first(records: list[history_pb2.Record]) -> list[history_pb2.Record]:
    """An unknown commit then fails the first request, before anything is stored."""
    firsts = {e.point.commit: e for e in records if not e.point.HasField("measured_at")}
    return sorted(records, key=lambda each: firsts.get(each.point.commit) is not each)
