"""Fills a database with something for every operation to act on."""

from dataclasses import dataclass

from benchfleet_coordinator.batches import driver
from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.operations import (
    batches,
    history,
    imports,
    logins,
    repositories,
    runs,
    secrets,
)
from benchfleet_coordinator.operations.access import VISITOR
from benchfleet_coordinator.scheduling.submission import Submission, plan_submission
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.repositories import find as find_repository
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1.agent_pb2 import AttemptEvent
from benchfleet_shared.v1.history_pb2 import Record
from tests.coordinator.in_process import add_agent, finish_run, new_actor, slower_rounds

AGENT = "box-7"
HOST = "rack-9"
ARTIFACT = "head/profile.txt"
LOG_KEY = "key-in-the-link"
SECRET = "API_KEY"
SECRET_VALUE = "the value of the secret"


@dataclass(frozen=True)
class RepositoryData:
    """The names and ids of what one repository holds."""

    name: str
    url: str
    finished_run: str
    job: str
    """The finished run's job, which has a log and an artifact."""
    waiting_run: str
    """It waits for approval."""
    series: str
    import_id: str
    login_secret: str
    regressed_run: str
    finished_batch: str
    batch: str
    """A bisection whose first step is queued."""


@dataclass(frozen=True)
class FleetData:
    """An actor for each role, and two repositories that differ only in who may see them."""

    actors: dict
    public: RepositoryData
    private: RepositoryData


def records(benchmark):
    """Points with a step where the host changes."""
    return [
        Record(
            series={"benchmark": benchmark, "metric": "time", "unit": "s"},
            point={
                "value": 1 if hour < 10 else 2,
                "measured_at": {"seconds": 1_600_000_000 + 3600 * hour},
                "environment": {"host": "rack-1" if hour < 10 else HOST},
            },
        )
        for hour in range(20)
    ]


async def populate(services, url):
    actors = {role: await new_actor(services, role) for role in Role}
    admin = actors[Role.ADMIN]
    agent_id = await add_agent(services, AGENT, HOST)
    public = await _add_repository(services, admin, agent_id, "open", url)
    private = await _add_repository(services, admin, agent_id, "closed", url)
    await repositories.update_repository(services, admin, public.name, public=True)
    await repositories.add_repository(services, admin, "unused", url)
    return FleetData(actors, public, private)


async def _add_repository(services, admin, agent_id, name, url):
    await repositories.add_repository(services, admin, name, url)
    await secrets.set_secret(services, admin, name, SECRET, SECRET_VALUE)
    imported = await imports.import_history(services, admin, name, records("old"))
    [series] = (await history.list_series(services, admin, history.SeriesCriteria(name))).series
    repository = await services.database.read(find_repository, name)

    run = await runs.submit_run(services, admin, Submission(name, "main"))
    trigger = Trigger(
        run_id=run.id, repository_id=repository.id, cause=TriggerCause.PUSH, key="", log_key=LOG_KEY
    )
    await services.database.write(lambda session: session.add(trigger))
    artifact = AttemptEvent(artifact={"path": ARTIFACT, "data": b"a profile"})
    await finish_run(services, run.id, agent_id, AttemptEvent(log=b"a log"), artifact)

    def plan(git):
        return plan_submission(Submission(name, "change"), None, "author", repository, git, now())

    waiting = await services.mirrors.read(repository, plan)
    waiting.run.needs_approval = True
    await services.database.write(waiting.enqueue, now())
    login_secret = await logins.sign_in(services, VISITOR, "read-secret")
    request = BisectionRequest(name, "main", "change")
    finished, queued = [await batches.start_bisection(services, admin, request) for _ in range(2)]
    regressed = finished.runs[0].id
    await finish_run(services, regressed, agent_id, *slower_rounds())
    await services.database.write(driver.advance, finished.id, now())
    ids = run.id, run.jobs[0].id, waiting.run.id, series.id, imported.import_id
    return RepositoryData(name, url, *ids, login_secret, regressed, finished.id, queued.id)
