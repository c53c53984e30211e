"""What every forge must do. Nothing here may know which forge it tests; see drivers.py."""

import os
import subprocess
from dataclasses import replace

import pytest

from benchfleet_coordinator.forges import events
from benchfleet_coordinator.forges.contract import CommitStatus, StatusWarning
from benchfleet_coordinator.forges.errors import (
    ForgeNotFoundError,
    ForgeUnavailableError,
    IgnoredError,
)
from benchfleet_shared.errors import AuthenticationError, InputError
from benchfleet_shared.git.command import token_environment
from benchfleet_shared.model.states import State
from tests.coordinator.forges.drivers import MAINTAINER, NAME
from tests.support import waiting

pytestmark = pytest.mark.anyio

OUTCOMES = {
    (State.AWAITING_APPROVAL, None): "pending",
    (State.QUEUED, None): "pending",
    (State.RUNNING, None): "pending",
    (State.SUCCEEDED, None): "passed",
    (State.FAILED, None): "failed",
    (State.TIMED_OUT, None): "failed",
    (State.CANCELLED, None): "failed",
    (State.SUCCEEDED, StatusWarning.GATE_FAILED): "failed",
    (State.SUCCEEDED, StatusWarning.UNJUDGED): "failed",
    (State.SUCCEEDED, StatusWarning.INCONCLUSIVE): "passed",
}


@pytest.fixture
def api(driver):
    return driver.forge.repository(NAME)


@pytest.fixture
def queued(commits):
    return CommitStatus(
        sha=commits.main,
        name="bench",
        key="run-1",
        state=State.QUEUED,
        title="Queued",
        summary="Soon.",
        url="https://bench.example/runs/1",
    )


def event_of(driver, request):
    webhook = driver.forge.accept_webhook(*request)
    return driver.forge.parse_event(webhook.event, webhook.payload)


def assert_same_state(from_api, from_event):
    """A forge may touch a pull request again after its event, as when it adds the labels."""
    assert from_api.updated_at >= from_event.updated_at
    assert replace(from_api, updated_at=from_event.updated_at) == from_event


def git_succeeds(driver, token, folder, *arguments):
    env = os.environ | token_environment(driver.clone_url, token) | {"GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(
        ["git", *arguments], cwd=folder, env=env, capture_output=True, timeout=waiting.limit_seconds
    )
    return done.returncode == 0


async def test_a_webhook_keeps_its_id_when_it_is_delivered_again(driver, commits):
    request = driver.push("refs/heads/one", commits.main)
    webhook = driver.forge.accept_webhook(*request)
    other = driver.forge.accept_webhook(*driver.push("refs/heads/two", commits.main))
    assert webhook.repository == NAME
    assert driver.forge.accept_webhook(*request).id == webhook.id
    assert other.id != webhook.id


async def test_a_webhook_that_is_unsigned_or_was_changed_is_refused(driver, commits):
    headers, body = driver.push("refs/heads/topic", commits.main)
    with pytest.raises(AuthenticationError):
        driver.forge.accept_webhook(headers, body.replace(b"topic", b"other"))
    with pytest.raises(AuthenticationError):
        driver.forge.accept_webhook({}, body)


async def test_an_unused_kind_of_event_is_ignored_and_a_malformed_one_is_bad_input(driver, commits):
    with pytest.raises(IgnoredError):
        event_of(driver, driver.unused_webhook())
    push = driver.forge.accept_webhook(*driver.push("refs/heads/topic", commits.main))
    with pytest.raises(InputError):
        driver.forge.parse_event(push.event, b"{}")


async def test_events_and_the_api_agree_on_each_state_of_a_pull_request(driver, api, commits):
    opened = event_of(driver, driver.open_pull_request(commits.change, draft=True, labels=["perf"]))
    assert opened == events.PullRequestChanged(
        await api.describe(),
        MAINTAINER,
        events.PullRequest(
            number=1,
            is_open=True,
            head_sha=commits.change,
            base_branch="main",
            is_fork=False,
            updated_at=opened.pull.updated_at,
            is_draft=True,
            labels=("perf",),
            author=MAINTAINER,
        ),
    )
    [listed] = await api.open_pull_requests()
    assert_same_state(listed, opened.pull)

    pushed = event_of(driver, driver.push_to_pull_request(1, commits.later))
    assert pushed.pull.head_sha == commits.later
    assert pushed.pull.updated_at >= opened.pull.updated_at
    assert_same_state(await api.pull_request(1), pushed.pull)

    closed = event_of(driver, driver.close_pull_request(1))
    assert not closed.pull.is_open
    assert_same_state(await api.pull_request(1), closed.pull)
    assert await api.open_pull_requests() == []

    reopened = event_of(driver, driver.reopen_pull_request(1))
    assert reopened.pull.is_open
    assert [each.reopened for each in (pushed, closed, reopened)] == [False, False, True]


async def test_a_fork_is_marked_and_its_head_can_be_fetched(driver, api, commits, repo):
    assert event_of(driver, driver.open_pull_request(commits.change, fork=True)).pull.is_fork
    assert (await api.pull_request(1)).is_fork
    fetch = ["fetch", driver.clone_url, api.pull_request_ref(1)]
    assert git_succeeds(driver, await api.fetch_token(), repo.path, *fetch)
    assert repo.git("rev-parse", "FETCH_HEAD") == commits.change


async def test_only_a_new_comment_is_an_event_that_can_hold_a_command(driver, api, commits):
    driver.open_pull_request(commits.change)
    created = event_of(driver, driver.comment(1, "/benchmark", author="reviewer"))
    [comment] = await api.comments(1)
    hosted = await api.describe()
    assert created == events.CommentCreated(hosted, "reviewer", 1, comment)
    assert (comment.body, comment.author, comment.by_bot) == ("/benchmark", "reviewer", False)

    edited = event_of(driver, driver.edit_comment(comment.id, "/benchmark cancel"))
    assert isinstance(edited, events.OtherEvent)
    deleted = event_of(driver, driver.delete_comment(comment.id))
    assert deleted == events.CommentDeleted(hosted, MAINTAINER, 1, comment.id)


async def test_only_a_branch_that_is_created_or_moved_is_a_push(driver, api, commits):
    hosted = await api.describe()
    created = event_of(driver, driver.push("refs/heads/a/b", commits.main))
    assert created == events.BranchPushed(hosted, MAINTAINER, "a/b", None, commits.main)
    moved = event_of(driver, driver.push("refs/heads/a/b", commits.change))
    assert moved == events.BranchPushed(hosted, MAINTAINER, "a/b", commits.main, commits.change)
    for request in (driver.push("refs/heads/a/b", None), driver.push("refs/tags/v1", commits.main)):
        assert isinstance(event_of(driver, request), events.OtherEvent)


async def test_a_repository_keeps_its_id_when_it_is_renamed(driver, api, commits):
    before = await api.describe()
    assert (before.name, before.default_branch) == (NAME, "main")
    driver.rename_repository("acme/renamed")
    event = event_of(driver, driver.push("refs/heads/topic", commits.main))
    assert event.repository == replace(before, name="acme/renamed")
    assert await api.describe() == event.repository


async def test_only_the_forges_own_urls_and_possible_names_are_accepted(driver):
    assert driver.forge.name_in_url(driver.clone_url) == NAME
    for url in (f"https://elsewhere.example/{NAME}.git", f"/srv/{NAME}.git"):
        assert driver.forge.name_in_url(url) is None
    for name in ("parser", "acme/..", "acme/parser?page=2"):
        with pytest.raises(InputError):
            driver.forge.repository(name)


async def test_only_a_user_who_can_push_may_write(driver, api):
    driver.add_reader("reader")
    assert await api.may_write(MAINTAINER)
    assert not await api.may_write("reader")
    assert not await api.may_write("nobody")


async def test_our_comment_is_under_our_login_and_can_be_updated(driver, api, commits):
    driver.open_pull_request(commits.change)
    driver.comment(1, "theirs")
    ours = await api.create_comment(1, "first")
    await api.update_comment(ours.id, "second, 5 µs\n\n<!-- marker -->")

    assert driver.comments(1) == ["theirs", "second, 5 µs\n\n<!-- marker -->"]
    theirs, updated = await api.comments(1)
    assert theirs.id < updated.id == ours.id
    assert (updated.author, updated.body) == (await driver.forge.login(), driver.comments(1)[1])


async def test_a_long_list_of_comments_is_read_to_its_end(driver, api, commits):
    driver.open_pull_request(commits.change)
    bodies = [f"comment {number}" for number in range(101)]
    for body in bodies:
        driver.comment(1, body)
    assert [each.body for each in await api.comments(1)] == bodies


async def test_what_is_gone_is_not_found(driver, api, commits):
    driver.open_pull_request(commits.change)
    comment = await api.create_comment(1, "first")
    driver.delete_comment(comment.id)
    with pytest.raises(ForgeNotFoundError):
        await api.update_comment(comment.id, "second")
    with pytest.raises(ForgeNotFoundError):
        await api.pull_request(2)


async def test_reacting_twice_shows_one_reaction(driver, api, commits):
    driver.open_pull_request(commits.change)
    comment = event_of(driver, driver.comment(1, "/benchmark")).comment
    await api.react(comment.id)
    await api.react(comment.id)
    assert driver.reaction_count(comment.id) == 1


async def test_a_comment_on_a_commit_can_be_found_again(driver, api, commits):
    created = await api.create_commit_comment(commits.main, "Slower.")
    assert driver.commit_comments(commits.main) == ["Slower."]
    assert await api.commit_comments(commits.main) == [created]
    assert created.author == await driver.forge.login()


async def test_only_a_run_that_succeeded_and_was_judged_allows_a_merge(driver, api, queued):
    assert {state for state, _ in OUTCOMES} == set(State)
    assert {warning for _, warning in OUTCOMES} == {None, *StatusWarning}
    for state, warning in OUTCOMES:
        name = f"{state} {warning}"
        await api.set_status(replace(queued, name=name, key=name, state=state, warning=warning))
    assert {name: shown.outcome for name, shown in driver.statuses(queued.sha).items()} == {
        f"{state} {warning}": outcome for (state, warning), outcome in OUTCOMES.items()
    }


async def test_a_status_follows_its_run_from_approval_to_the_end(driver, api, queued):
    remote_id = None
    for state in (State.AWAITING_APPROVAL, State.QUEUED, State.RUNNING, State.SUCCEEDED):
        remote_id = await api.set_status(replace(queued, state=state, title=state), remote_id)
        assert driver.statuses(queued.sha) == {"bench": (OUTCOMES[state, None], state, queued.url)}


async def test_a_status_with_any_title_is_shown(driver, api, queued):
    await api.set_status(replace(queued, title="Faster 🚀\n" * 500, url=None))
    assert driver.statuses(queued.sha)["bench"].title.startswith("Faster")


async def test_a_superseded_status_does_not_replace_the_newer_runs(driver, api, queued):
    remote_id = await api.set_status(queued)
    await api.set_status(replace(queued, key="run-2", state=State.SUCCEEDED))
    cancelled = replace(queued, state=State.CANCELLED, superseded=True)
    await api.set_status(cancelled, remote_id)
    await api.set_status(replace(cancelled, key="run-0"))
    assert driver.statuses(queued.sha)["bench"].outcome == "passed"


async def test_a_status_whose_answer_was_lost_is_not_doubled_by_the_retry(driver, api, queued):
    driver.lose_next_answer()
    with pytest.raises(ForgeUnavailableError):
        await api.set_status(queued)
    await api.set_status(replace(queued, state=State.SUCCEEDED), is_retry=True)
    assert driver.status_count(queued.sha) == 1
    assert driver.statuses(queued.sha)["bench"].outcome == "passed"


async def test_a_write_whose_answer_was_lost_is_not_repeated(driver, api, commits):
    driver.open_pull_request(commits.change)
    driver.lose_next_answer()
    with pytest.raises(ForgeUnavailableError):
        await api.create_comment(1, "once")
    assert driver.comments(1) == ["once"]


async def test_an_outage_is_an_error_and_never_an_answer(driver, api):
    with driver.outage():
        with pytest.raises(ForgeUnavailableError):
            await api.may_write(MAINTAINER)
        with pytest.raises(ForgeUnavailableError):
            await api.open_pull_requests()
    assert await api.may_write(MAINTAINER)


async def test_an_agents_token_can_only_read_and_the_push_token_can_push(driver, api, commits):
    read = ["ls-remote", driver.clone_url]
    push = ["push", driver.clone_url, "main:refs/heads/results"]
    folder = commits.repo.path
    assert not git_succeeds(driver, None, folder, *read)
    assert git_succeeds(driver, await api.agent_token(), folder, *read)
    assert not git_succeeds(driver, await api.agent_token(), folder, *push)
    assert git_succeeds(driver, await api.push_token(), folder, *push)
