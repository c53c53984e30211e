"""Renaming and moving a repository, and registering one twice."""

from datetime import timedelta

import pytest
from sqlmodel import select

from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.operations import batches, runs
from benchfleet_coordinator.operations.repositories import (
    add_repository,
    list_repositories,
    remove_repository,
    update_repository,
)
from benchfleet_coordinator.scheduling.queue import claim_jobs
from benchfleet_coordinator.scheduling.scanner import RepositoryScanner
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_coordinator.store import agents, attempts, audit, repositories, tokens
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Queue, Schedule, Secret, Token
from benchfleet_shared.errors import ConflictError, InputError
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1.agent_pb2 import Hello
from benchfleet_shared.v1.jobs_pb2 import EXECUTOR_PROCESS
from tests.coordinator.in_process import new_actor, open_services
from tests.support.repos import Repo
from tests.support.store import POLICY, connect

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("moving")
    return Repo(folder / "repo").with_change(triggers={"schedule": ["0 3 * * *"]}, secrets=["KEY"])


@pytest.fixture
def services(tmp_path):
    with open_services(tmp_path / "data") as services:
        yield services


@pytest.fixture
async def admin(services, repo):
    admin = await new_actor(services, Role.ADMIN)
    await add_repository(services, admin, "old", str(repo.path))
    return admin


def rows(services, table):
    return services.database.read(lambda session: session.exec(select(table)).all())


async def scheduled_names(services):
    scanner = RepositoryScanner(services.database, services.mirrors, timedelta(hours=1), None)
    listed = await services.database.read(repositories.listed)
    for each in listed:
        await scanner.scan(each)
    names = {each.id: each.name for each in listed}
    return [names[each.repository_id] for each in await rows(services, Schedule)]


def join_limited_agent(session):
    token = tokens.create(session, "join", Role.JOIN, "", now())
    token.repositories = ["old"]
    session.add(
        Secret(
            repository_id=repositories.find(session, "old").id,
            name="KEY",
            sealed=b"x",
            updated_at=now(),
        )
    )
    agent = agents.join(session, token, "box", "credential", now())
    session.flush()
    return agent.id, connect(session, agent.id, Hello(executors=[EXECUTOR_PROCESS]), POLICY, now())


async def test_all_that_is_a_repositorys_follows_it(services, admin, repo, tmp_path):
    write, read = services.database.write, services.database.read
    agent_id, stream = await write(join_limited_agent)
    kind = (await read(agents.find, "box")).kind
    run = await runs.submit_run(services, admin, Submission("old", "change"))
    await batches.start_bisection(services, admin, BisectionRequest("old", "main", "change"))
    await runs.cancel_run(services, admin, run.id)
    assert await scheduled_names(services) == ["old"]
    url = str(tmp_path / "moved.git")
    repo.git("clone", "--bare", ".", url)

    await update_repository(services, admin, "old", new_name="acme/new", url=url)
    retried = await runs.retry_run(services, admin, run.id)
    [claim] = await write(claim_jobs, {agent_id: stream}, POLICY, now())
    assert (claim.job.run_id, claim.job.plan.repository_url) == (retried.id, url)
    assert [each.name for each in claim.secrets] == ["KEY"]
    assert (await read(attempts.repository_of, claim.attempt.id, agent_id)).url == url
    assert {each.requirements["repository"] for each in await rows(services, Queue)} == {"acme/new"}
    assert await scheduled_names(services) == ["acme/new"]
    assert (await read(agents.find, "box")).kind != kind
    assert [e.repositories for e in await rows(services, Token) if e.repositories] == [["acme/new"]]
    trail = {each.action: each.subject for each in await read(audit.listed, 100, None)}
    assert trail["rename-repository"] == "old to acme/new"
    assert trail["move-repository"] == f"old from {repo.path} to {url}"

    await update_repository(services, admin, "acme/new", url=str(repo.path))
    with pytest.raises(ConflictError, match="has just moved"):
        await read(attempts.repository_of, claim.attempt.id, agent_id)


async def test_a_second_name_is_warned_of_and_runs_no_schedule(services, admin, repo):
    [warning] = (await add_repository(services, admin, "new", f"{repo.path}/")).warnings
    assert "benchctl repos set old" in warning
    assert await scheduled_names(services) == ["old"]

    with pytest.raises(ConflictError, match="remove that one first"):
        await update_repository(services, admin, "old", new_name="new")
    await remove_repository(services, admin, "new")
    await update_repository(services, admin, "old", new_name="new")
    assert await scheduled_names(services) == ["new"]


async def test_a_move_onto_a_later_names_url_is_warned_of(services, admin, repo, tmp_path):
    url = str(tmp_path / "moved.git")
    repo.git("clone", "--bare", ".", url)
    await add_repository(services, admin, "new", url)
    [warning] = (await update_repository(services, admin, "old", url=url)).warnings
    assert warning.startswith("new is the same repository as old")
    assert [len(each.warnings) for each in await list_repositories(services, admin)] == [1, 0]


async def test_a_wrong_setting_changes_nothing(services, admin, tmp_path):
    before = await services.database.read(repositories.find, "old")
    for wrong in [{"new_name": "a b"}, {"url": str(tmp_path / "none")}, {"link": "github:a/b"}]:
        with pytest.raises(InputError):
            await update_repository(services, admin, "old", public=True, **wrong)
    assert await services.database.read(repositories.find, "old") == before
