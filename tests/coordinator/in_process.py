"""A coordinator's services in the test's own process: a real database, blobs and git mirrors."""

import contextlib
import dataclasses

from sqlmodel import SQLModel, select

from benchfleet_coordinator.forges.bridge import Bridge
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.results.ingest import Ingest
from benchfleet_coordinator.settings import CoordinatorSettings
from benchfleet_coordinator.store import agents, lifecycle, runs, tokens
from benchfleet_coordinator.store.blobs import Blobs
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Agent
from benchfleet_coordinator.store.vault import Vault
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.v1 import agent_pb2
from tests.support.store import POLICY, connect


def settings_for(data_dir):
    """The settings of a coordinator that has no forge, and neither scans nor prunes."""
    return CoordinatorSettings(
        data_dir=data_dir,
        database_url=f"sqlite:///{data_dir}/benchfleet.db",
        blob_url=None,
        admin_token=data_dir / "admin.token",
        grpc_listen=Address.parse("127.0.0.1:0", "address"),
        http_listen=None,
        tls=None,
        behind_proxy=False,
        lease_seconds=POLICY.lease.total_seconds(),
        max_attempts=POLICY.max_attempts,
        log_limit_bytes=1 << 20,
        exit_with_stdin=False,
        github=None,
        public_url=None,
        secrets_key=data_dir / "secrets.key",
        scan_seconds=None,
        keep_logs_seconds=None,
        keep_artifacts_seconds=None,
    )


@contextlib.contextmanager
def open_services(data_dir, token_for=None):
    """`token_for` gives git a password for a repository."""
    data_dir.mkdir(exist_ok=True)
    settings = settings_for(data_dir)
    with (
        contextlib.closing(Database(settings.database_url)) as database,
        contextlib.closing(Mirrors(data_dir / "mirrors", token_for)) as mirrors,
    ):
        vault = Vault(settings.secrets_key)
        yield Services(database, Blobs(data_dir / "blobs"), mirrors, vault, POLICY, data_dir)


@contextlib.contextmanager
def open_bridged_services(data_dir, forge):
    """Yields services that check each fetch with this forge, and the `Bridge` to it."""
    with open_services(data_dir) as services:
        bridge = Bridge([forge], services.database, public_url=None)
        mirrors = Mirrors(
            data_dir / "mirrors",
            bridge.git_tokens.for_coordinator,
            check=bridge.identities.confirm,
            dependabot_branches=bridge.dependabot_branches,
        )
        with contextlib.closing(mirrors):
            yield dataclasses.replace(services, mirrors=mirrors, forges=bridge.identities), bridge


async def new_actor(services, role):
    """Its token's secret is "ROLE-secret", and its name "ROLE-holder"."""
    write = services.database.write
    return Actor(await write(tokens.create, f"{role}-secret", role, f"{role}-holder", now()))


async def add_agent(services, name, hostname=""):
    """Returns the id of an agent that is in the database, but has no process."""

    def join(session):
        token = tokens.create(session, f"{name}-join", Role.JOIN, "", now())
        agent = agents.join(session, token, name, f"{name}-credential", now())
        session.flush()
        hello = agent_pb2.Hello(hardware={"hostname": hostname})
        connect(session, agent.id, hello, POLICY, now())
        return agent.id

    return await services.database.write(join)


async def finish_run(services, run_id, agent_id, *events):
    """Reports these events and a successful end for the run's one job, as an agent would."""

    def start(session):
        [job] = runs.jobs_of(session, run_id)
        agent = session.get_one(Agent, agent_id)
        return lifecycle.start_attempt(session, job, agent, POLICY, now())

    attempt = await services.database.write(start)
    outcome = agent_pb2.AttemptEvent(outcome={"ending": agent_pb2.ENDING_MEASURED})
    request = agent_pb2.ReportRequest(attempt_id=attempt.id, events=[*events, outcome])
    agent = await services.database.read(agents.find, agent_id)
    await Ingest(services.database, services.blobs, POLICY, 1 << 20).report(agent.token_id, request)


def slower_rounds():
    """The events of rounds in which `parse` takes half as long again on head."""
    row = {
        "benchmark": "parse",
        "metric": "time",
        "unit": "s",
        "better": "BETTER_LOWER",
        "primary": True,
    }
    return [
        agent_pb2.AttemptEvent(
            round={
                "number": number,
                "samples": [
                    row | {"round": number, "side": side, "value": value}
                    for side, value in [("SIDE_BASE", 1), ("SIDE_HEAD", 1.5)]
                ],
            }
        )
        for number in range(1, 16)
    ]


async def all_rows(services):
    """Every table's rows, by the table's name."""

    def read(session):
        return {
            name: session.connection().execute(select(*table.columns)).all()
            for name, table in SQLModel.metadata.tables.items()
        }

    return await services.database.read(read)
