"""Every gRPC method declares who may call it, and a control method calls an operation."""

import pytest

from benchfleet_coordinator.rpc.agent_service import AgentService
from benchfleet_coordinator.rpc.control.service import ControlService
from benchfleet_coordinator.rpc.methods import access_of
from benchfleet_shared.errors import ForbiddenError
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1 import agent_pb2, control_pb2
from tests.coordinator.operations.cases import CASES

pytestmark = pytest.mark.anyio

CONTROL_METHODS = control_pb2.DESCRIPTOR.services_by_name["ControlService"].methods_by_name
AGENT_METHODS = agent_pb2.DESCRIPTOR.services_by_name["AgentService"].methods_by_name


@pytest.mark.parametrize("name", list(CONTROL_METHODS))
async def test_a_control_method_calls_the_operation_whose_roles_it_has(
    name, unchanged_services, data
):
    described = CONTROL_METHODS[name]
    method = getattr(ControlService(unchanged_services), name)
    access = access_of(method)
    assert access, f"{name} needs the decorator @calls"
    assert set(access.roles) == set().union(*(CASES[each.name].roles for each in access.operations))

    async def call_with_a_join_token():
        result = method(getattr(control_pb2, described.input_type.name)(), data.actors[Role.JOIN])
        await (anext(result) if described.server_streaming else result)

    # No interceptor stands before the method here, so only the operation can refuse.
    with pytest.raises(ForbiddenError, match=f"may not call {access.operations[0].name};"):
        await call_with_a_join_token()


@pytest.mark.parametrize("name", list(AGENT_METHODS))
def test_an_agents_method_is_closed_to_people(name):
    role = Role.JOIN if name == "Join" else Role.AGENT
    assert access_of(getattr(AgentService, name)).roles == (role,)
