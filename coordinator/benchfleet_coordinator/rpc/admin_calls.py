"""The calls of ControlService that manage a fleet: tokens, repositories, secrets and agents."""

from collections.abc import AsyncIterator

from google.protobuf.empty_pb2 import Empty
from sqlmodel import Session

from benchfleet_coordinator.rpc.auth import Context
from benchfleet_coordinator.rpc.calls import Calls, rows
from benchfleet_coordinator.scheduling.submission import Intake
from benchfleet_coordinator.store import agents, audit, backup, repositories, tokens, vault
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.views import messages
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.convert import enum_member
from benchfleet_shared.v1 import control_pb2 as pb


class AdminCalls(Calls):
    async def CreateToken(
        self, request: pb.CreateTokenRequest, context: Context
    ) -> pb.CreateTokenResponse:
        role = enum_member(request.role, Role, pb.Role)
        if role is None or role == Role.AGENT:
            raise InputError("choose a role: admin, submit, read or join")
        for name in request.repositories:
            await self.database.read(repositories.find, name)
        secret = tokens.new_secret(role)
        token = await self.audited(
            "create-token",
            _describe,
            lambda s: tokens.create(s, secret, role, request.name, now(), request.repositories),
        )
        return pb.CreateTokenResponse(token=messages.token(token), secret=secret)

    async def ListTokens(
        self, request: pb.ListTokensRequest, context: Context
    ) -> pb.ListTokensResponse:
        return pb.ListTokensResponse(
            tokens=map(messages.token, await self.database.read(tokens.listed))
        )

    async def RevokeToken(self, request: pb.RevokeTokenRequest, context: Context) -> pb.Token:
        token = await self.audited(
            "revoke-token",
            _describe,
            lambda s: tokens.revoke(s, tokens.find(s, request.token), now()),
        )
        return messages.token(token)

    async def AddRepository(
        self, request: pb.AddRepositoryRequest, context: Context
    ) -> pb.Repository:
        name, url = request.name, request.url
        await Intake(self.database, self.mirrors).check_repository(name, url)
        added = await self.audited(
            "add-repository", f"{name} at {url}", lambda s: repositories.add(s, name, url, now())
        )
        return messages.repository(added)

    async def ListRepositories(
        self, request: pb.ListRepositoriesRequest, context: Context
    ) -> pb.ListRepositoriesResponse:
        listed = await self.database.read(repositories.listed)
        return pb.ListRepositoriesResponse(repositories=map(messages.repository, listed))

    async def UpdateRepository(
        self, request: pb.UpdateRepositoryRequest, context: Context
    ) -> pb.Repository:
        if not request.HasField("public"):
            raise InputError("nothing was asked to change; pass --public or --private")
        name, public = request.name, request.public
        action = "make-public" if public else "make-private"
        row = await self.audited(action, name, lambda s: repositories.set_public(s, name, public))
        return messages.repository(row)

    async def RemoveRepository(
        self, request: pb.RemoveRepositoryRequest, context: Context
    ) -> Empty:
        name = request.name
        await self.audited("remove-repository", name, lambda s: repositories.remove(s, name, now()))
        return Empty()

    async def SetSecret(self, request: pb.SetSecretRequest, context: Context) -> pb.Secret:
        row = await self.audited(
            "set-secret",
            f"{request.name} of {request.repository}",
            lambda s: self.vault.put(s, request.repository, request.name, request.value, now()),
        )
        return messages.secret(row)

    async def ListSecrets(
        self, request: pb.ListSecretsRequest, context: Context
    ) -> pb.ListSecretsResponse:
        listed = await self.database.read(vault.listed, request.repository)
        return pb.ListSecretsResponse(secrets=map(messages.secret, listed))

    async def RemoveSecret(self, request: pb.RemoveSecretRequest, context: Context) -> Empty:
        await self.audited(
            "remove-secret",
            f"{request.name} of {request.repository}",
            lambda session: vault.remove(session, request.repository, request.name),
        )
        return Empty()

    async def ListAgents(
        self, request: pb.ListAgentsRequest, context: Context
    ) -> pb.ListAgentsResponse:
        def listed(session: Session) -> list[pb.Agent]:
            return [messages.agent(session, row, now()) for row in agents.listed(session)]

        return pb.ListAgentsResponse(agents=await self.database.read(listed))

    async def GetAgent(self, request: pb.AgentRequest, context: Context) -> pb.Agent:
        return await self.database.read(
            lambda session: messages.agent(session, agents.find(session, request.agent), now())
        )

    async def DrainAgent(self, request: pb.AgentRequest, context: Context) -> pb.Agent:
        name = request.agent
        await self.audited("drain-agent", name, lambda s: agents.set_drained(s, name, True))
        return await self.GetAgent(request, context)

    async def ResumeAgent(self, request: pb.AgentRequest, context: Context) -> pb.Agent:
        name = request.agent
        await self.audited("resume-agent", name, lambda s: agents.set_drained(s, name, False))
        return await self.GetAgent(request, context)

    async def RemoveAgent(self, request: pb.AgentRequest, context: Context) -> Empty:
        name = request.agent
        await self.audited(
            "remove-agent", name, lambda s: agents.remove(s, name, self.terms, now())
        )
        return Empty()

    async def ListAudit(
        self, request: pb.ListAuditRequest, context: Context
    ) -> pb.ListAuditResponse:
        listed = await self.database.read(audit.listed, rows(request.limit), request.before or None)
        return pb.ListAuditResponse(entries=map(messages.audit_entry, listed))

    async def Backup(
        self, request: pb.BackupRequest, context: Context
    ) -> AsyncIterator[pb.BackupData]:
        await self.audited("back-up", "everything", lambda _session: None)
        async for part in backup.write(self.database.engine, self.blobs, self.data_dir):
            yield part


def _describe(token: Token) -> str:
    return f"{token.id} ({', '.join(filter(None, [token.role, token.name]))})"
