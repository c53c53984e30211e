"""Joins the groups of methods into the one service that gRPC serves."""

from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.rpc.control.admin import AdminMethods
from benchfleet_coordinator.rpc.control.batches import BatchMethods
from benchfleet_coordinator.rpc.control.history import HistoryMethods
from benchfleet_coordinator.rpc.control.runs import RunMethods
from benchfleet_shared.v1.control_pb2_grpc import ControlServiceServicer


class ControlService(
    RunMethods, BatchMethods, HistoryMethods, AdminMethods, ControlServiceServicer
):
    """The service that benchctl calls. Its methods decode, call an operation and encode."""

    def __init__(self, services: Services) -> None:
        self._services = services
