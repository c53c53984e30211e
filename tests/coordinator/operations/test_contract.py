"""What every operation must do, checked with its case in cases.py."""

import inspect
import pkgutil
from collections.abc import AsyncIterator
from dataclasses import replace
from importlib import import_module

import pytest

from benchfleet_coordinator import operations
from benchfleet_coordinator.operations.access import VISITOR, SignInRequiredError
from benchfleet_coordinator.operations.registry import OPERATIONS
from benchfleet_shared.errors import AuthenticationError, ForbiddenError, NotFoundError
from benchfleet_shared.model.states import Role
from tests.coordinator.in_process import all_rows
from tests.coordinator.operations.cases import CASES
from tests.coordinator.operations.fleet_data import AGENT, HOST, SECRET_VALUE

pytestmark = pytest.mark.anyio

# An operation is registered when its module is imported.
for module in pkgutil.walk_packages(operations.__path__, f"{operations.__name__}."):
    import_module(module.name)

INTERNAL_NAMES = (AGENT, HOST, "admin-holder")


def names_where(condition):
    return [name for name, case in CASES.items() if condition(case)]


def changes_something(case):
    return case.audited_as or case.job_event or case.changes_a_login


async def call(name, services, actor, repository, **overrides):
    """Makes an operation's case, and reads its stream to the end if it has one."""
    result = OPERATIONS[name](services, actor, **CASES[name].arguments(repository) | overrides)
    if inspect.isawaitable(result):
        result = await result
    return [each async for each in result] if isinstance(result, AsyncIterator) else result


def least_powerful(name, data):
    role = next(each for each in (Role.READ, Role.SUBMIT, Role.ADMIN) if each in CASES[name].roles)
    return data.actors[role]


def test_every_operation_has_a_case():
    assert CASES.keys() == OPERATIONS.keys()


@pytest.mark.parametrize("name", CASES)
async def test_only_its_roles_may_call_it_and_a_refusal_changes_nothing(
    name, unchanged_services, data
):
    before = await all_rows(unchanged_services)
    for role, actor in data.actors.items():
        if role in CASES[name].roles:
            assert OPERATIONS[name].allows(actor)
        else:
            with pytest.raises(ForbiddenError):
                await call(name, unchanged_services, actor, data.public)
    if not CASES[name].visitors:
        with pytest.raises(SignInRequiredError):
            await call(name, unchanged_services, VISITOR, data.public)
    assert await all_rows(unchanged_services) == before


@pytest.mark.parametrize("name", names_where(lambda case: not changes_something(case)))
async def test_a_read_changes_nothing_and_shows_no_secret(name, unchanged_services, data):
    before = await all_rows(unchanged_services)
    result = await call(name, unchanged_services, least_powerful(name, data), data.private)
    assert await all_rows(unchanged_services) == before
    assert SECRET_VALUE not in str(result)
    assert "read-secret" not in str(result)


@pytest.mark.parametrize("name", names_where(lambda case: case.audited_as))
async def test_a_change_adds_one_audit_entry_that_names_the_actor(name, services, data):
    actor = least_powerful(name, data)
    before = (await all_rows(services))["audit"]
    await call(name, services, actor, data.private)
    [entry] = (await all_rows(services))["audit"][len(before) :]
    assert (entry.action, entry.by) == (CASES[name].audited_as, actor.token.signature)
    arguments = CASES[name].arguments(data.private)
    for secret in filter(None, [arguments.get("value"), arguments.get("key")]):
        assert secret not in entry.subject


@pytest.mark.parametrize("name", names_where(lambda case: case.job_event))
async def test_starting_or_cancelling_a_run_names_the_actor_in_its_history(name, services, data):
    before = (await all_rows(services))["events"]
    await call(name, services, data.actors[Role.SUBMIT], data.private)
    [event] = (await all_rows(services))["events"][len(before) :]
    assert event.cause == f"{CASES[name].job_event} submit-holder"


@pytest.mark.parametrize("name", names_where(lambda case: case.changes_a_login))
async def test_signing_in_or_out_changes_only_the_logins(name, services, data):
    before = await all_rows(services)
    await call(name, services, data.actors[Role.READ], data.private)
    after = await all_rows(services)
    assert [table for table in after if after[table] != before[table]] == ["logins"]


@pytest.mark.parametrize("name", names_where(lambda case: case.visitors == "public"))
async def test_a_visitor_cannot_tell_what_is_private_from_what_does_not_exist(
    name, unchanged_services, data
):
    absent = replace(data.private, name="absent", finished_run="0", job="0", series="0", batch="0")
    messages = set()
    for repository in (data.private, absent):
        with pytest.raises(SignInRequiredError) as refusal:
            await call(name, unchanged_services, VISITOR, repository)
        messages.add(str(refusal.value))
    assert len(messages) == 1


@pytest.mark.parametrize("name", names_where(lambda case: case.visitors == "public"))
async def test_a_visitor_reads_what_is_public_without_the_names_of_agents_hosts_and_tokens(
    name, unchanged_services, data
):
    result = await call(name, unchanged_services, VISITOR, data.public)
    assert result
    assert [each for each in INTERNAL_NAMES if each in str(result)] == []


async def test_a_tokens_holder_sees_the_names_that_a_visitor_does_not(unchanged_services, data):
    reader = data.actors[Role.READ]
    run = str(await call("get_run", unchanged_services, reader, data.public))
    assert all(each in run for each in INTERNAL_NAMES)
    trend = await call("get_trend", unchanged_services, reader, data.public)
    assert HOST in trend.steps[0].note


@pytest.mark.parametrize("name", ["get_log_range", "get_artifact"])
async def test_a_public_run_does_not_open_a_private_job(name, unchanged_services, data):
    with pytest.raises(NotFoundError, match="has no job"):
        await call(name, unchanged_services, VISITOR, data.public, job_id=data.private.job)


async def test_a_visitor_must_name_a_run_in_full(unchanged_services, data):
    with pytest.raises(SignInRequiredError):
        await call("get_artifact", unchanged_services, VISITOR, data.private, run_id=None)
    prefix = data.public.finished_run[:-1]
    with pytest.raises(SignInRequiredError):
        await call("get_run", unchanged_services, VISITOR, data.public, run_id=prefix)


async def test_the_key_in_a_link_opens_one_private_log(unchanged_services, data):
    name = "follow_log_with_key"
    [chunk] = await call(name, unchanged_services, VISITOR, data.private)
    assert chunk.data == b"a log"
    for wrong in ({"key": ""}, {"key": "other"}, {"run_id": data.private.waiting_run}):
        with pytest.raises(NotFoundError):
            await call(name, unchanged_services, VISITOR, data.private, **wrong)


@pytest.mark.parametrize(
    ("secret", "error"),
    [
        ("unknown", AuthenticationError),
        ("join-secret", ForbiddenError),
        ("agent-secret", ForbiddenError),
    ],
)
async def test_only_a_token_that_may_read_signs_in(unchanged_services, data, secret, error):
    with pytest.raises(error):
        await call("sign_in", unchanged_services, VISITOR, data.public, token_secret=secret)
