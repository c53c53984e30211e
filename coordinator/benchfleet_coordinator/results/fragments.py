"""Joins the pieces in which an agent sends an event that is too large for a proxy."""

from collections.abc import Sequence

from google.protobuf.message import DecodeError

from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import EVENT_DATA_BYTES, MAX_REQUEST_BYTES
from benchfleet_shared.v1.agent_pb2 import AttemptEvent, Fragment


async def join_fragments(
    blobs: Blobs, attempt_id: str, first_event: int, events: Sequence[AttemptEvent]
) -> list[AttemptEvent]:
    """The same events, with each last fragment replaced by the whole that it completes.

    Other fragments wait in the blob store, since the next may reach another coordinator. No row
    names them, so they are deleted with the attempt's stray blobs.
    """
    joined = list(events)
    for offset, event in enumerate(events):
        if not event.HasField("fragment"):
            continue
        fragment, position = event.fragment, first_event + offset
        _check(fragment)
        if fragment.index < fragment.count - 1:
            await blobs.put(_key(attempt_id, position), fragment.data)
            continue
        earlier = range(position - fragment.index, position)
        pieces = [await blobs.get(_key(attempt_id, each)) for each in earlier]
        try:
            joined[offset] = AttemptEvent.FromString(b"".join([*pieces, fragment.data]))
        except DecodeError as error:
            raise InputError("the fragments do not make an event") from error
    return joined


def _check(fragment: Fragment) -> None:
    is_small = len(fragment.data) <= EVENT_DATA_BYTES
    if not (is_small and fragment.index < fragment.count <= MAX_REQUEST_BYTES / EVENT_DATA_BYTES):
        raise InputError(f"an event may be up to {MAX_REQUEST_BYTES >> 20} MiB")


def _key(attempt_id: str, position: int) -> str:
    return f"{attempt_id}/fragment-{position}"
