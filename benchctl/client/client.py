"""The client that callers use."""

from benchctl.client.admin import AdminCalls
from benchctl.client.history import HistoryCalls
from benchctl.client.runs import RunCalls


class Client(RunCalls, HistoryCalls, AdminCalls):
    """A client of the coordinator, with one method for each call of its ControlService.

    Every failure is raised as a `BenchfleetError`.
    """
