"""ControlService: see proto/benchfleet/v1/control.proto."""

from collections.abc import AsyncIterator, Callable
from datetime import datetime

import structlog
from google.protobuf.empty_pb2 import Empty
from sqlmodel import Session

from benchfleet_coordinator.reporting import files, following, views
from benchfleet_coordinator.rpc.guard import Context, caller
from benchfleet_coordinator.rpc.history_calls import HistoryCalls
from benchfleet_coordinator.scheduling import drafts, intake
from benchfleet_coordinator.scheduling.mirrors import Mirrors
from benchfleet_coordinator.store import (
    agents,
    attempts,
    deliveries,
    lifecycle,
    outbox,
    repositories,
    runs,
    tokens,
    vault,
)
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables import Run
from benchfleet_shared.errors import ForbiddenError, InputError
from benchfleet_shared.plan import Adjustments
from benchfleet_shared.states import Role, State
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.control_pb2_grpc import ControlServiceServicer
from benchfleet_shared.wire import enum_member, from_message

log = structlog.get_logger()
DEFAULT_ROWS, MAX_ROWS = 20, 1000


class ControlService(HistoryCalls, ControlServiceServicer):
    def __init__(
        self,
        database: Database,
        blobs: Blobs,
        mirrors: Mirrors,
        vault: vault.Vault,
        terms: lifecycle.Terms,
    ) -> None:
        self._database = database
        self._blobs = blobs
        self._mirrors = mirrors
        self._intake = intake.Intake(database, mirrors)
        self._vault = vault
        self._terms = terms

    async def CreateToken(
        self, request: pb.CreateTokenRequest, context: Context
    ) -> pb.CreateTokenResponse:
        role = enum_member(request.role, Role, pb.Role)
        if role is None or role == Role.AGENT:
            raise InputError("choose a role: admin, submit, read or join")
        for name in request.repositories:
            await self._database.read(repositories.find, name)
        secret = tokens.new_secret(role)
        token = await self._database.write(
            tokens.create, secret, role, request.name, now(), request.repositories
        )
        log.info("token_created", token=token.id, role=role, by=_caller_name())
        return pb.CreateTokenResponse(token=views.token(token), secret=secret)

    async def ListTokens(
        self, request: pb.ListTokensRequest, context: Context
    ) -> pb.ListTokensResponse:
        return pb.ListTokensResponse(
            tokens=map(views.token, await self._database.read(tokens.listed))
        )

    async def RevokeToken(self, request: pb.RevokeTokenRequest, context: Context) -> pb.Token:
        token = await self._database.write(
            lambda session: tokens.revoke(session, tokens.find(session, request.token), now())
        )
        log.info("token_revoked", token=token.id, by=_caller_name())
        return views.token(token)

    async def AddRepository(
        self, request: pb.AddRepositoryRequest, context: Context
    ) -> pb.Repository:
        return views.repository(await self._intake.add_repository(request.name, request.url))

    async def ListRepositories(
        self, request: pb.ListRepositoriesRequest, context: Context
    ) -> pb.ListRepositoriesResponse:
        rows = await self._database.read(repositories.listed)
        return pb.ListRepositoriesResponse(repositories=map(views.repository, rows))

    async def UpdateRepository(
        self, request: pb.UpdateRepositoryRequest, context: Context
    ) -> pb.Repository:
        if not request.HasField("public"):
            raise InputError("nothing was asked to change; pass --public or --private")
        row = await self._database.write(repositories.set_public, request.name, request.public)
        log.info("repository_updated", repository=row.name, public=row.public, by=_caller_name())
        return views.repository(row)

    async def RemoveRepository(
        self, request: pb.RemoveRepositoryRequest, context: Context
    ) -> Empty:
        await self._database.write(repositories.remove, request.name, now())
        return Empty()

    async def SetSecret(self, request: pb.SetSecretRequest, context: Context) -> pb.Secret:
        row = await self._database.write(
            self._vault.put, request.repository, request.name, request.value, now()
        )
        log.info("secret_set", repository=request.repository, name=row.name, by=_caller_name())
        return views.secret(row)

    async def ListSecrets(
        self, request: pb.ListSecretsRequest, context: Context
    ) -> pb.ListSecretsResponse:
        rows = await self._database.read(vault.listed, request.repository)
        return pb.ListSecretsResponse(secrets=map(views.secret, rows))

    async def RemoveSecret(self, request: pb.RemoveSecretRequest, context: Context) -> Empty:
        await self._database.write(vault.remove, request.repository, request.name)
        log.info(
            "secret_removed", repository=request.repository, name=request.name, by=_caller_name()
        )
        return Empty()

    async def SubmitRun(self, request: pb.SubmitRunRequest, context: Context) -> pb.Run:
        if request.HasField("suite_file") and caller.get().role != Role.ADMIN:
            raise ForbiddenError("only an admin may send a suite file; commit it instead")
        submission = intake.Submission(
            repository=request.repository,
            head=request.head,
            base=request.base or None,
            suite=request.suite or None,
            inputs=request.inputs,
            adjustments=from_message(request.adjustments, Adjustments),
            suite_file=request.suite_file or None,
            submitted_by=_caller_name(),
        )
        run = await self._intake.submit(submission)
        log.info("run_submitted", run=run.id, repository=request.repository, by=run.submitted_by)
        return await following.read_run(self._database, run.id)

    async def ListRuns(self, request: pb.ListRunsRequest, context: Context) -> pb.ListRunsResponse:
        state = enum_member(request.state, State, pb.State)
        limit = min(request.limit or DEFAULT_ROWS, MAX_ROWS)

        def listed(session: Session) -> list[pb.Run]:
            rows = runs.listed(session, request.repository or None, state, limit)
            return [views.run(session, row, now(), findings=False) for row in rows]

        return pb.ListRunsResponse(runs=await self._database.read(listed))

    async def GetRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        return await following.read_run(self._database, request.run_id)

    def WatchRun(self, request: pb.RunRequest, context: Context) -> AsyncIterator[pb.Run]:
        return following.watch_run(self._database, request.run_id)

    async def CancelRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        return await self._change_run(lifecycle.cancel, request.run_id)

    async def ApproveRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        return await self._change_run(lifecycle.approve, request.run_id)

    async def RetryRun(self, request: pb.RunRequest, context: Context) -> pb.Run:
        run = await self._database.write(drafts.retry, request.run_id, _caller_name(), now())
        return await following.read_run(self._database, run.id)

    def ReadLog(self, request: pb.ReadLogRequest, context: Context) -> AsyncIterator[pb.LogChunk]:
        return following.read_log(
            self._database,
            self._blobs,
            request.run_id,
            request.offsets,
            follow=request.follow,
            job_id=request.job_id or None,
        )

    async def ReadRounds(
        self, request: pb.RunRequest, context: Context
    ) -> AsyncIterator[pb.JobRound]:
        latest = await self._database.read(following.latest_attempts, request.run_id)
        for job_id, attempt_id in latest.items():
            for each in await self._database.read(attempts.rounds, attempt_id):
                yield pb.JobRound(job_id=job_id, round=each)

    async def ListArtifacts(
        self, request: pb.RunRequest, context: Context
    ) -> pb.ListArtifactsResponse:
        artifacts = await self._database.read(files.list_artifacts, request.run_id)
        return pb.ListArtifactsResponse(artifacts=artifacts)

    async def ReadArtifact(
        self, request: pb.ReadArtifactRequest, context: Context
    ) -> AsyncIterator[pb.ArtifactData]:
        chunks = await self._database.read(files.artifact_chunks, request.job_id, request.path)
        for chunk in chunks:
            yield pb.ArtifactData(data=await self._blobs.get(chunk.blob_key))

    async def ListAgents(
        self, request: pb.ListAgentsRequest, context: Context
    ) -> pb.ListAgentsResponse:
        def listed(session: Session) -> list[pb.Agent]:
            return [views.agent(session, row, now()) for row in agents.listed(session)]

        return pb.ListAgentsResponse(agents=await self._database.read(listed))

    async def GetAgent(self, request: pb.AgentRequest, context: Context) -> pb.Agent:
        return await self._database.read(
            lambda session: views.agent(session, agents.find(session, request.agent), now())
        )

    async def DrainAgent(self, request: pb.AgentRequest, context: Context) -> pb.Agent:
        await self._database.write(agents.set_drained, request.agent, True)
        return await self.GetAgent(request, context)

    async def ResumeAgent(self, request: pb.AgentRequest, context: Context) -> pb.Agent:
        await self._database.write(agents.set_drained, request.agent, False)
        return await self.GetAgent(request, context)

    async def RemoveAgent(self, request: pb.AgentRequest, context: Context) -> Empty:
        await self._database.write(agents.remove, request.agent, self._terms, now())
        log.info("agent_removed", agent=request.agent, by=_caller_name())
        return Empty()

    async def ListDeliveries(
        self, request: pb.ListDeliveriesRequest, context: Context
    ) -> pb.ListDeliveriesResponse:
        rows = await self._database.read(
            deliveries.listed, min(request.limit or DEFAULT_ROWS, MAX_ROWS)
        )
        return pb.ListDeliveriesResponse(deliveries=map(views.delivery, rows))

    async def ListOutbox(
        self, request: pb.ListOutboxRequest, context: Context
    ) -> pb.ListOutboxResponse:
        def listed(session: Session) -> list[pb.OutboxMessage]:
            return [views.outbox_message(session, row) for row in outbox.undelivered(session)]

        return pb.ListOutboxResponse(messages=await self._database.read(listed))

    async def _change_run(
        self, change: Callable[[Session, Run, str, datetime], None], run_id: str
    ) -> pb.Run:
        by = _caller_name()
        await self._database.write(lambda s: change(s, runs.find(s, run_id), by, now()))
        return await following.read_run(self._database, run_id)


def _caller_name() -> str:
    token = caller.get()
    return token.name or f"token {token.id}"
