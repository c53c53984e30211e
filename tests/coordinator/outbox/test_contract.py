"""What every sender must do. A new kind of message needs an entry in `CASES`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pytest

from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.batches.driver import advance
from benchfleet_coordinator.forges.bridge import Bridge
from benchfleet_coordinator.forges.git_tokens import GitTokens
from benchfleet_coordinator.forges.registry import ForgeRegistry
from benchfleet_coordinator.leader import LeaderTasks
from benchfleet_coordinator.operations import batches, repositories, runs
from benchfleet_coordinator.outbox.relay import OutboxRelay
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_coordinator.store import outbox, publications
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Run
from benchfleet_coordinator.store.tables.forge import Pull
from benchfleet_coordinator.store.tables.outbox import OutboxKind, OutboxMessage
from benchfleet_coordinator.store.tables.triggers import Trigger, TriggerCause
from benchfleet_shared.model.states import Role
from benchfleet_shared.v1.agent_pb2 import AttemptEvent
from tests.coordinator.forges.drivers import NAME
from tests.coordinator.in_process import (
    add_agent,
    finish_run,
    new_actor,
    open_services,
    settings_for,
    slower_rounds,
)

pytestmark = pytest.mark.anyio


class Subjects(NamedTuple):
    """What messages can be about: a finished run of pull request 1, and a comment on that."""

    repository_id: str
    run_id: str
    sha: str
    comment_id: int
    publication_id: str
    bisection_id: str
    """It has found `sha`."""


@dataclass(frozen=True)
class Case:
    """A message of one kind, and the way to see what sending it has created."""

    subject: Callable
    """Given the `Subjects`, returns the message's subject."""
    count: Callable
    """Given the forge's driver and the `Subjects`, returns how many copies people see."""


def our_comments(driver, _subjects):
    return len([each for each in driver.comments(1) if each != "/benchmark"])


def statuses(driver, subjects):
    return driver.status_count(subjects.sha)


NOTIFYING = {OutboxKind.EVENT, OutboxKind.NOTIFICATION}
"""These go to no forge. tests/coordinator/notifications holds them to the same rules."""
CASES = {
    OutboxKind.COMMENT: Case(lambda s: "1", our_comments),
    OutboxKind.REPLY: Case(lambda s: f"1/{s.comment_id}", our_comments),
    OutboxKind.CHECK: Case(lambda s: s.run_id, statuses),
    OutboxKind.PROBLEM: Case(lambda s: s.sha, statuses),
    OutboxKind.COMMIT_COMMENT: Case(
        lambda s: s.run_id, lambda driver, s: len(driver.commit_comments(s.sha))
    ),
    OutboxKind.CULPRIT: Case(
        lambda s: f"{s.bisection_id}/{s.sha}", lambda driver, s: len(driver.commit_comments(s.sha))
    ),
    OutboxKind.REACTION: Case(
        lambda s: str(s.comment_id), lambda driver, s: driver.reaction_count(s.comment_id)
    ),
    OutboxKind.PUBLICATION: Case(
        lambda s: s.publication_id, lambda driver, s: driver.commit_count("results")
    ),
}


@pytest.fixture
def services(driver, tmp_path):
    git_tokens = GitTokens(ForgeRegistry([driver.forge]))
    with open_services(tmp_path / "data", git_tokens.for_coordinator) as services:
        yield services


@pytest.fixture
async def subjects(services, driver, commits):
    driver.open_pull_request(commits.change)
    driver.comment(1, "/benchmark")
    [comment] = await driver.forge.repository(NAME).comments(1)
    admin = await new_actor(services, Role.ADMIN)
    await repositories.add_repository(services, admin, NAME, driver.clone_url)
    run = await runs.submit_run(services, admin, Submission(NAME, commits.change))
    artifact = AttemptEvent(artifact={"path": "head/values", "data": b"parse 150"})
    agent_id = await add_agent(services, "box")
    await finish_run(services, run.id, agent_id, artifact)
    batch = await batches.start_bisection(
        services, admin, BisectionRequest(NAME, "main", commits.change)
    )
    await finish_run(services, batch.runs[0].id, agent_id, *slower_rounds())
    await services.database.write(advance, batch.id, now())
    place = {"branch": "results", "site": False, "files": {"from": "values", "to": "latest"}}
    await runs.publish_run_to(services, admin, run.id, place)

    def tie_to_the_pull_request(session):
        owner = {"repository_id": session.get_one(Run, run.id).repository_id}
        head = {"head_sha": commits.change, "head_seen_at": now(), "updated_at": now()}
        session.add(Pull(**owner, **head, number=1, is_open=True, base_ref="main"))
        session.add(
            Trigger(**owner, run_id=run.id, cause=TriggerCause.PULL_REQUEST, key="", pull_number=1)
        )
        [(publication, _, _)] = publications.of_run(session, run.id)
        return Subjects(
            owner["repository_id"], run.id, commits.change, comment.id, publication.id, batch.id
        )

    return await services.database.write(tie_to_the_pull_request)


def sender_tables(services, forge):
    database = services.database
    bridge = Bridge([forge], database, public_url=None) if forge else None
    settings = settings_for(services.data_dir)
    leader = LeaderTasks(
        settings, database, services.blobs, services.vault, services.mirrors, bridge
    )
    return leader.sender_tables()


def test_every_kind_has_a_case():
    assert CASES.keys() | NOTIFYING == set(OutboxKind)


async def test_every_kind_has_exactly_one_sender(services, driver):
    kinds = [kind for table in sender_tables(services, driver.forge) for kind in table]
    assert Counter(kinds) == Counter(OutboxKind)


def test_with_no_forge_only_publications_and_notifications_are_sent(tmp_path):
    with open_services(tmp_path) as services:
        assert [set(table) for table in sender_tables(services, None)] == [
            {OutboxKind.PUBLICATION},
            NOTIFYING,
        ]


@pytest.mark.parametrize("kind", CASES)
async def test_a_message_arrives_once_despite_an_outage_a_crash_and_a_repeat(
    kind, services, driver, subjects
):
    database = services.database
    [senders] = [table for table in sender_tables(services, driver.forge) if kind in table]
    relay = OutboxRelay(database, senders)
    key = (subjects.repository_id, kind, CASES[kind].subject(subjects))

    async def stored():
        return await database.read(lambda session: session.get_one(OutboxMessage, key))

    def copies():
        return CASES[kind].count(driver, subjects)

    await database.write(outbox.enqueue, *key, now(), "Some text.")
    with driver.outage():
        await relay.deliver(await stored())
    delayed = await stored()
    assert delayed.due_at > delayed.wanted_at
    assert "503" in delayed.error
    assert copies() == 0

    # As if the coordinator were killed after sending, before it could record that.
    await database.write(outbox.count_try, delayed)
    await senders[kind](delayed)
    assert copies() == 1
    await relay.deliver(await stored())
    delivered = await stored()
    assert (delivered.due_at, delivered.error, copies()) == (None, None, 1)

    await database.write(outbox.enqueue, *key, now(), "Some text.")
    await relay.deliver(await stored())
    assert ((await stored()).due_at, copies()) == (None, 1)
