"""Puts a coordinator together, and runs it until it is told to stop."""

import asyncio
import contextlib
import dataclasses
import gc
from collections.abc import Coroutine
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any

import grpc
import structlog
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from benchfleet_coordinator import listeners
from benchfleet_coordinator.courier import Courier
from benchfleet_coordinator.reporting.ingest import Ingest
from benchfleet_coordinator.rpc.agent_service import AgentService
from benchfleet_coordinator.rpc.control_service import ControlService
from benchfleet_coordinator.rpc.guard import Guard
from benchfleet_coordinator.scheduling.dispatcher import Dispatcher
from benchfleet_coordinator.scheduling.lookout import Lookout
from benchfleet_coordinator.scheduling.mirrors import Mirrors, TokenSource
from benchfleet_coordinator.settings import Settings
from benchfleet_coordinator.store import series, tokens
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.github_tables import Message, Post
from benchfleet_coordinator.store.retention import Pruner
from benchfleet_coordinator.store.vault import Vault
from benchfleet_shared import daemon
from benchfleet_shared.channels import COMMON_OPTIONS, KEEPALIVE_MS
from benchfleet_shared.states import Role
from benchfleet_shared.v1 import agent_pb2_grpc, control_pb2_grpc

log = structlog.get_logger()
_OPTIONS = [
    *COMMON_OPTIONS,
    # Or a second coordinator would silently share the port.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", KEEPALIVE_MS // 2),
]
_SERVICES = ["benchfleet.v1.AgentService", "benchfleet.v1.ControlService", health.SERVICE_NAME]


async def serve(settings: Settings) -> None:
    stop = asyncio.Event()
    daemon.on_stop_signal(stop.set)
    if settings.exit_with_stdin:
        daemon.on_stdin_closed(stop.set)
    if settings.tls:
        listeners.check_tls(settings.tls)
    async with contextlib.AsyncExitStack() as stack:
        database = stack.enter_context(contextlib.closing(Database(settings.database_url)))
        blobs = Blobs(settings.data_dir / "blobs")
        vault = Vault(database, settings.secrets_key)
        dispatcher = Dispatcher(database, vault, settings)
        bridge = None
        if settings.github:
            from benchfleet_coordinator.github.bridge import Bridge

            bridge = Bridge(settings.github, database)
            stack.push_async_callback(bridge.close)
        access = bridge.access if bridge else None
        mirrors = Mirrors(
            settings.data_dir / "mirrors", access.token_for_coordinator if access else None
        )
        ingest = Ingest(database, blobs, dispatcher.terms, settings.log_limit_bytes)
        fetch_tokens = access.token_for_agent if access else None
        server = _grpc_server(
            Guard(database),
            AgentService(
                database, blobs, dispatcher, ingest, fetch_tokens, settings.heartbeat_seconds
            ),
            ControlService(database, blobs, mirrors, vault, dispatcher.terms),
        )
        ready = f"grpc={listeners.listen_grpc(server, settings.grpc_listen, settings.tls)}"
        if address := settings.http_listen:
            from benchfleet_coordinator.web.routes import create_app
            from benchfleet_coordinator.web.serving import serving_http

            listener = listeners.listen(address, "--http-listen")
            app = create_app(settings, database, blobs, mirrors, bridge)
            await stack.enter_async_context(serving_http(app, listener, settings.tls))
            ready += f" http={dataclasses.replace(address, port=listener.getsockname()[1])}"
        await _ensure_admin_token(database, settings.data_dir / "admin.token")
        await server.start()
        # No grace: agents and followers hold streams that never end, and all of them resume.
        stack.push_async_callback(server.stop, None)
        if await database.read(series.any_exist):
            # Now, or the first trend would wait over a second for it.
            stack.callback(asyncio.create_task(asyncio.to_thread(import_module, "ruptures")).cancel)
        gc.freeze()  # Or each full collection would pause us to search all that was imported.
        print(f"listening {ready}", flush=True)
        async with asyncio.TaskGroup() as group:
            loops = [dispatcher.dispatch_forever(), dispatcher.keep_leases_forever()]
            loops += bridge.loops(mirrors) if bridge else []
            loops += _upkeep(settings, database, blobs, mirrors)
            push_tokens = access.token_for_publishing if access else None
            loops.append(_publish_forever(settings, database, blobs, vault, push_tokens))
            tasks = [group.create_task(loop) for loop in loops]
            await stop.wait()
            for task in tasks:
                task.cancel()
    log.info("stopped")


def _upkeep(
    settings: Settings, database: Database, blobs: Blobs, mirrors: Mirrors
) -> list[Coroutine[Any, Any, None]]:
    kept = {True: settings.keep_logs_seconds, False: settings.keep_artifacts_seconds}
    loops = [
        Pruner(database, blobs, timedelta(seconds=seconds), logs).prune_forever()
        for logs, seconds in kept.items()
        if seconds
    ]
    if seconds := settings.look_seconds:
        loops.append(Lookout(database, mirrors, timedelta(seconds=seconds)).look_forever())
    return loops


async def _publish_forever(
    settings: Settings, database: Database, blobs: Blobs, vault: Vault, tokens: TokenSource | None
) -> None:
    """With a courier of its own, so that a slow push delays no comment."""

    async def send(message: Message) -> None:
        from benchfleet_coordinator.publishing.publisher import Publisher

        await Publisher(database, blobs, vault, settings.data_dir / "branches", tokens).send(
            message
        )

    await Courier(database, [Post.PUBLICATION], send).deliver_forever()


def _grpc_server(guard: Guard, agents: AgentService, control: ControlService) -> grpc.aio.Server:
    server = grpc.aio.server(interceptors=[guard], options=_OPTIONS)
    agent_pb2_grpc.add_AgentServiceServicer_to_server(agents, server)
    control_pb2_grpc.add_ControlServiceServicer_to_server(control, server)
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
    reflection.enable_server_reflection([*_SERVICES, reflection.SERVICE_NAME], server)
    return server


async def _ensure_admin_token(database: Database, path: Path) -> None:
    """Whoever can delete the file and restart us owns the data anyway, and gets a new token."""
    written = path.read_text().strip() if path.exists() else ""
    if await database.read(tokens.by_secret, written) is not None:
        return
    secret = tokens.new_secret(Role.ADMIN)
    daemon.write_secret(path, secret)
    await database.write(tokens.create, secret, Role.ADMIN, "admin", now())
    log.info("admin_token_written", path=str(path))
