"""The methods about tokens, repositories, secrets, agents and the coordinator itself."""

from collections.abc import AsyncIterator

from google.protobuf.empty_pb2 import Empty

from benchfleet_coordinator.operations import (
    admin,
    agents,
    notifications,
    repositories,
    secrets,
    tokens,
)
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.rpc.methods import calls
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import control_pb2 as pb


class AdminMethods:
    """The part of `ControlService` that manages a fleet."""

    _services: Services

    @calls(tokens.create_token)
    async def CreateToken(
        self, request: pb.CreateTokenRequest, actor: Actor
    ) -> pb.CreateTokenResponse:
        role = enum_member(request.role, Role, pb.Role)
        token, secret = await tokens.create_token(
            self._services, actor, role, request.name, request.repositories
        )
        return pb.CreateTokenResponse(token=token, secret=secret)

    @calls(tokens.list_tokens)
    async def ListTokens(
        self, request: pb.ListTokensRequest, actor: Actor
    ) -> pb.ListTokensResponse:
        found = await tokens.list_tokens(self._services, actor)
        return pb.ListTokensResponse(tokens=found)

    @calls(tokens.revoke_token)
    async def RevokeToken(self, request: pb.RevokeTokenRequest, actor: Actor) -> pb.Token:
        return await tokens.revoke_token(self._services, actor, request.token)

    @calls(repositories.add_repository)
    async def AddRepository(self, request: pb.AddRepositoryRequest, actor: Actor) -> pb.Repository:
        link = request.link if request.HasField("link") else None
        return await repositories.add_repository(
            self._services, actor, request.name, request.url, link
        )

    @calls(repositories.list_repositories)
    async def ListRepositories(
        self, request: pb.ListRepositoriesRequest, actor: Actor
    ) -> pb.ListRepositoriesResponse:
        found = await repositories.list_repositories(self._services, actor)
        return pb.ListRepositoriesResponse(repositories=found)

    @calls(repositories.update_repository)
    async def UpdateRepository(
        self, request: pb.UpdateRepositoryRequest, actor: Actor
    ) -> pb.Repository:
        return await repositories.update_repository(
            self._services,
            actor,
            request.name,
            public=request.public if request.HasField("public") else None,
            new_name=request.new_name if request.HasField("new_name") else None,
            url=request.url if request.HasField("url") else None,
            link=request.link if request.HasField("link") else None,
        )

    @calls(repositories.remove_repository)
    async def RemoveRepository(self, request: pb.RemoveRepositoryRequest, actor: Actor) -> Empty:
        await repositories.remove_repository(self._services, actor, request.name)
        return Empty()

    @calls(secrets.set_secret)
    async def SetSecret(self, request: pb.SetSecretRequest, actor: Actor) -> pb.Secret:
        return await secrets.set_secret(
            self._services, actor, request.repository, request.name, request.value
        )

    @calls(secrets.list_secrets)
    async def ListSecrets(
        self, request: pb.ListSecretsRequest, actor: Actor
    ) -> pb.ListSecretsResponse:
        found = await secrets.list_secrets(self._services, actor, request.repository)
        return pb.ListSecretsResponse(secrets=found)

    @calls(secrets.remove_secret)
    async def RemoveSecret(self, request: pb.RemoveSecretRequest, actor: Actor) -> Empty:
        await secrets.remove_secret(self._services, actor, request.repository, request.name)
        return Empty()

    @calls(notifications.send_test_message)
    async def SendTestMessage(
        self, request: pb.SendTestMessageRequest, actor: Actor
    ) -> pb.SendTestMessageResponse:
        results = await notifications.send_test_message(
            self._services, actor, request.repository, request.secret or None
        )
        return pb.SendTestMessageResponse(messages=results)

    @calls(agents.list_agents)
    async def ListAgents(
        self, request: pb.ListAgentsRequest, actor: Actor
    ) -> pb.ListAgentsResponse:
        found = await agents.list_agents(self._services, actor)
        return pb.ListAgentsResponse(agents=found)

    @calls(agents.get_agent)
    async def GetAgent(self, request: pb.AgentRequest, actor: Actor) -> pb.Agent:
        return await agents.get_agent(self._services, actor, request.agent)

    @calls(agents.drain_agent)
    async def DrainAgent(self, request: pb.AgentRequest, actor: Actor) -> pb.Agent:
        return await agents.drain_agent(self._services, actor, request.agent)

    @calls(agents.resume_agent)
    async def ResumeAgent(self, request: pb.AgentRequest, actor: Actor) -> pb.Agent:
        return await agents.resume_agent(self._services, actor, request.agent)

    @calls(agents.remove_agent)
    async def RemoveAgent(self, request: pb.AgentRequest, actor: Actor) -> Empty:
        await agents.remove_agent(self._services, actor, request.agent)
        return Empty()

    @calls(admin.list_deliveries)
    async def ListDeliveries(
        self, request: pb.ListDeliveriesRequest, actor: Actor
    ) -> pb.ListDeliveriesResponse:
        found = await admin.list_deliveries(self._services, actor, request.limit)
        return pb.ListDeliveriesResponse(deliveries=found)

    @calls(admin.list_outbox)
    async def ListOutbox(
        self, request: pb.ListOutboxRequest, actor: Actor
    ) -> pb.ListOutboxResponse:
        found = await admin.list_outbox(self._services, actor)
        return pb.ListOutboxResponse(messages=found)

    @calls(admin.list_audit)
    async def ListAudit(self, request: pb.ListAuditRequest, actor: Actor) -> pb.ListAuditResponse:
        found = await admin.list_audit(self._services, actor, request.limit, request.before or None)
        return pb.ListAuditResponse(entries=found)

    @calls(admin.back_up)
    def Backup(self, request: pb.BackupRequest, actor: Actor) -> AsyncIterator[pb.BackupData]:
        return admin.back_up(self._services, actor)
