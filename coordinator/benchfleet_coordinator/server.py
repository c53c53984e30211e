"""Puts a coordinator together, and runs it until it is told to stop."""

import asyncio
import contextlib
import dataclasses
import gc
import re
from pathlib import Path
from typing import TYPE_CHECKING

import grpc
import structlog
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from sqlmodel import Session

from benchfleet_coordinator import listeners
from benchfleet_coordinator.forges.contract import Forge
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.leader import LeaderTasks
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.results.ingest import Ingest
from benchfleet_coordinator.rpc.agent_service import AgentService
from benchfleet_coordinator.rpc.auth import AuthInterceptor
from benchfleet_coordinator.rpc.control.service import ControlService
from benchfleet_coordinator.scheduling.dispatcher import Dispatcher
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store import audit, backup, tokens
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.vault import UNREADABLE_REMEDY, Vault
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import MAX_REQUEST_BYTES
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.channels import COMMON_OPTIONS, KEEPALIVE_MS
from benchfleet_shared.runtime import daemon
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import agent_pb2_grpc, control_pb2_grpc

if TYPE_CHECKING:
    from benchfleet_coordinator.forges.bridge import Bridge

log = structlog.get_logger()
_OPTIONS = [
    *COMMON_OPTIONS,
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # With port reuse, a second coordinator would silently share the port.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
]
_STOP_SECONDS = 10
"""The time allowed for stopping. A thread that waits on a frozen database would never end."""
_SERVICES = ["benchfleet.v1.AgentService", "benchfleet.v1.ControlService", health.SERVICE_NAME]


async def serve(settings: CoordinatorSettings) -> None:
    stop = asyncio.Event()
    daemon.on_stop_signal(stop.set)
    if settings.exit_with_stdin:
        daemon.on_stdin_closed(stop.set)
    if settings.tls:
        listeners.check_tls(settings.tls)
    async with contextlib.AsyncExitStack() as stack:
        database = stack.enter_context(contextlib.closing(Database(settings.database_url)))
        stack.push_async_callback(_wait_for_other_tasks)
        blobs = await _open_blobs(settings)
        backup.clear_scratch(settings.data_dir)
        vault = await _open_vault(settings, database)
        dispatcher = Dispatcher(database, vault, settings)
        bridge = open_bridge(settings, database)
        if bridge:
            stack.push_async_callback(bridge.close)
        identities = bridge.identities if bridge else None
        mirrors = Mirrors(
            settings.data_dir / "mirrors",
            bridge.git_tokens.for_coordinator if bridge else None,
            settings.git_silence_seconds,
            identities.confirm if identities else None,
            bridge.dependabot_branches if bridge else None,
        )
        stack.callback(mirrors.close)
        ingest = Ingest(database, blobs, dispatcher.lease_policy, settings.log_limit_bytes)
        fetch_tokens = bridge.token_for_agent if bridge else None
        services = Services(
            database, blobs, mirrors, vault, dispatcher.lease_policy, settings.data_dir, identities
        )
        server = _grpc_server(
            AuthInterceptor(database),
            AgentService(database, blobs, dispatcher, ingest, fetch_tokens),
            ControlService(services),
        )
        ready = f"grpc={listeners.listen_grpc(server, settings.grpc_listen, settings.tls)}"
        if address := settings.http_listen:
            from benchfleet_coordinator.web.routes import create_app
            from benchfleet_coordinator.web.serving import serving_http

            listener = listeners.listen(address, "--http-listen")
            webhooks = bridge.webhook_handlers() if bridge else {}
            app = create_app(settings, services, webhooks)
            await stack.enter_async_context(serving_http(app, listener, settings.tls))
            ready += f" http={dataclasses.replace(address, port=listener.getsockname()[1])}"
        await _ensure_admin_token(database, settings.admin_token)
        await server.start()
        # No grace: agents and followers hold streams that never end, and all of them resume.
        stack.push_async_callback(server.stop, None)
        gc.freeze()  # Keeps full collections short: they skip all that was imported.
        print(f"listening {ready}", flush=True)
        leader_tasks = LeaderTasks(settings, database, blobs, vault, mirrors, bridge)
        async with asyncio.TaskGroup() as group:
            loops = [dispatcher.dispatch_forever(), dispatcher.keep_leases_forever()]
            loops.append(database.run_as_leader(leader_tasks.run))
            tasks = [group.create_task(loop) for loop in loops]
            await stop.wait()
            daemon.exit_within(_STOP_SECONDS)
            for task in tasks:
                task.cancel()
    log.info("stopped")


def open_bridge(settings: CoordinatorSettings, database: Database) -> "Bridge | None":
    """Connect the forges that are set up. The code of one that is not is never imported."""
    forges: list[Forge] = []
    if settings.github:
        from benchfleet_coordinator.forges.github.forge import GitHubForge

        forges.append(GitHubForge(settings.github, before_write=database.require_leader))
    if settings.gitea:
        from benchfleet_coordinator.forges.gitea.forge import GiteaForge

        forges.append(GiteaForge(settings.gitea, before_write=database.require_leader))
    if not forges:
        return None
    from benchfleet_coordinator.forges.bridge import Bridge

    return Bridge(forges, database, settings.public_url)


async def restore_backup(settings: CoordinatorSettings, archive: Path) -> None:
    with contextlib.closing(Database(settings.database_url)) as database:
        await backup.restore(
            archive, database.engine, await _open_blobs(settings), settings.data_dir
        )
        await database.write(audit.record, "--restore", "restore", archive.name, now())
        await _open_vault(settings, database)
    log.info("restored", backup=str(archive))


async def _wait_for_other_tasks() -> None:
    """Wait for gRPC's tasks, which outlive its `stop` and log an error if they are cut off."""
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(others, timeout=_STOP_SECONDS / 2)


async def _open_vault(settings: CoordinatorSettings, database: Database) -> Vault:
    path = settings.secrets_key
    problem = "holds another key" if path.exists() else "was missing, and now holds a new key"
    vault = Vault(path)
    if count := await database.read(vault.count_unreadable):
        cause = f"{plural(count, 'secret')} cannot be decrypted, since {path} {problem}"
        log.error("secrets_unreadable", cause=cause, hint=UNREADABLE_REMEDY)
    return vault


async def _open_blobs(settings: CoordinatorSettings) -> Blobs:
    blobs = Blobs(settings.blob_url or settings.data_dir / backup.BLOBS)
    if settings.blob_url:
        await blobs.check("use --blob-url", InputError)
    return blobs


def _grpc_server(
    auth: AuthInterceptor, agents: AgentService, control: ControlService
) -> grpc.aio.Server:
    server = grpc.aio.server(interceptors=[auth], options=_OPTIONS)
    agent_pb2_grpc.add_AgentServiceServicer_to_server(agents, server)
    control_pb2_grpc.add_ControlServiceServicer_to_server(control, server)
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
    reflection.enable_server_reflection([*_SERVICES, reflection.SERVICE_NAME], server)
    return server


async def _ensure_admin_token(database: Database, path: Path) -> None:
    """Make the token in this file an admin's, first writing a new one if there is none.

    Whoever can replace the file and restart the coordinator controls its data anyway.
    """
    if not (path.exists() and path.stat().st_size):
        daemon.write_secret(path, tokens.new_secret(Role.ADMIN))
        log.info("admin_token_written", path=str(path))
    secret = path.read_bytes().strip()
    if not re.fullmatch(rb"[!-~]{32,}", secret):
        raise InputError(f"{path} must hold 32 characters or more, with no space; or delete it")

    def store_token(session: Session) -> None:
        if tokens.by_secret(session, secret.decode()) is None:
            token = tokens.create(session, secret.decode(), Role.ADMIN, "admin", now())
            audit.record(session, "--admin-token", "create-token", f"{token.id} (admin)", now())

    await database.write(store_token)
