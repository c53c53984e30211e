"""The client that callers use."""

from benchctl.client.admin import AdminClient
from benchctl.client.batches import BatchClient
from benchctl.client.history import HistoryClient
from benchctl.client.runs import RunClient


class Client(RunClient, BatchClient, HistoryClient, AdminClient):
    """A client of the coordinator, with one method for each call of its ControlService.

    Every failure is raised as a `BenchfleetError`.
    """
