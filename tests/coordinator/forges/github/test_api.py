"""The client, over HTTP to the fake. Time passes only when a test or the client says so."""

import asyncio
import dataclasses
import traceback
from datetime import UTC, datetime

import pytest

from benchfleet_coordinator.forges.contract import CommitStatus, StatusWarning
from benchfleet_coordinator.forges.errors import (
    ForgeNotFoundError,
    ForgeRefusedError,
    ForgeUnavailableError,
)
from benchfleet_coordinator.forges.github import rate_limits, responses, transport
from benchfleet_coordinator.forges.github.api import GitHubApi
from benchfleet_coordinator.forges.github.credentials import (
    GitHubAppCredentials,
    GitHubTokenCredentials,
)
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.states import State
from tests.support.github import FakeGitHub
from tests.support.github.wire import Response, Server
from tests.support.programs import until

pytestmark = pytest.mark.anyio

SHA = "a" * 40
NAME = "acme/engine"
QUEUED = CommitStatus(
    sha=SHA, name="bench", key="run-1", state=State.QUEUED, title="Queued", summary="Soon."
)


class ManualClock(rate_limits.ApiClock):
    time = 1_800_000_000

    def now(self):
        return self.time

    async def sleep(self, seconds):
        self.time += seconds


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def github(clock):
    with FakeGitHub(now=clock.now) as github:
        yield github


@pytest.fixture
def hosted(github):
    hosted = github.add_repository(NAME)
    hosted.open_pull(SHA)
    return hosted


@pytest.fixture(scope="module")
def app_credentials():
    with FakeGitHub() as github:
        return GitHubAppCredentials(github.app_id, github.private_key)


@pytest.fixture
async def connect(github, hosted, clock):
    clients = []

    def connect(credentials, **options):
        clients.append(GitHubApi(github.api_url, credentials, **{"clock": clock} | options))
        return clients[-1]

    yield connect
    for client in clients:
        await client.close()


@pytest.fixture
def app(connect, app_credentials):
    return connect(app_credentials)


@pytest.fixture
def user(connect, github):
    return connect(GitHubTokenCredentials(github.token, github.fetch_token))


@pytest.fixture(params=["app", "user"])
def either(request, connect):
    return request.getfixturevalue(request.param)


async def failure(kind, call):
    with pytest.raises(kind) as caught:
        await call
    return caught.value


async def test_only_the_roles_that_can_push_may_write(either, hosted):
    roles = ["admin", "maintain", "write", "triage", "read", "none"]
    for role in roles:
        hosted.set_permission(role, role)
    api = either.repository(NAME)
    assert [role for role in roles if await api.may_write(role)] == roles[:3]


async def test_our_login_is_asked_for_once(either, github):
    assert await either.login() == await either.login()
    assert len(github.calls("GET /(app|user)$")) == 1


async def test_a_token_with_no_user_is_refused_with_a_remedy(connect, github):
    token = github.accounts.issue_to_installation(None, None).secret
    error = await failure(ForgeRefusedError, connect(GitHubTokenCredentials(token)).login())
    assert "use a personal access token" in str(error)


async def test_a_check_is_found_again_by_its_external_id(app, hosted):
    api = app.repository(NAME)
    waiting = dataclasses.replace(QUEUED, state=State.AWAITING_APPROVAL, title="T" * 300)
    await api.set_status(waiting)
    await api.set_status(dataclasses.replace(QUEUED, key="run-2"), is_retry=True)
    first, second = hosted.check_runs(SHA)
    assert [each["label"] for each in first.actions] == ["Approve and run"]
    assert first.title == "T" * 254 + "…"

    done = dataclasses.replace(QUEUED, state=State.SUCCEEDED, title="Fine")
    assert await api.set_status(done, is_retry=True) == first.id
    assert (first.conclusion, first.title, first.actions) == ("success", "Fine", [])
    assert second.history == [("queued", None)]


@pytest.mark.parametrize(
    ("state", "warning", "conclusion", "status"),
    [
        (State.AWAITING_APPROVAL, None, "action_required", "pending"),
        (State.RUNNING, None, None, "pending"),
        (State.SUCCEEDED, None, "success", "success"),
        (State.SUCCEEDED, StatusWarning.INCONCLUSIVE, "neutral", "success"),
        (State.SUCCEEDED, StatusWarning.UNJUDGED, "failure", "error"),
        (State.SUCCEEDED, StatusWarning.GATE_FAILED, "failure", "failure"),
        (State.FAILED, None, "failure", "error"),
        (State.TIMED_OUT, None, "timed_out", "error"),
        (State.CANCELLED, None, "cancelled", "error"),
    ],
)
async def test_an_app_writes_a_check_run_and_a_token_a_commit_status(
    app, user, hosted, state, warning, conclusion, status
):
    for client in (app, user):
        await client.repository(NAME).set_status(
            dataclasses.replace(QUEUED, state=state, warning=warning)
        )
    assert [each.conclusion for each in hosted.check_runs(SHA)] == [conclusion]
    assert [each.state for each in hosted.statuses(SHA)] == [status]


async def test_any_description_fits_a_status(user, hosted):
    await user.repository(NAME).set_status(dataclasses.replace(QUEUED, title="🐢\n" + "x" * 200))
    assert len(hosted.statuses(SHA)[0].description) == 140


async def test_an_unchanged_answer_is_not_sent_again(user, github, hosted):
    api = user.repository(NAME)
    assert await api.open_pull_requests() == await api.open_pull_requests()
    hosted.close_pull(1)
    assert await api.open_pull_requests() == []
    assert [each.status for each in github.requests] == [200, 304, 200]


async def test_the_cache_forgets_the_oldest_answers(user, github, monkeypatch):
    monkeypatch.setattr(responses, "CACHE_BYTES", 2500)
    for login in ["a", "b", "c", "c", "a"]:
        await user.repository(NAME).may_write(login)
    assert [each.status for each in github.requests] == [200, 200, 200, 304, 200]


async def test_a_comment_behind_a_full_and_unchanged_page_is_seen(user, hosted):
    for number in range(100):
        hosted.comment_on(1, "ada", str(number))
    assert len(await user.repository(NAME).comments(1)) == 100
    hosted.comment_on(1, "ada", "100")
    bodies = [each.body for each in await user.repository(NAME).comments(1)]
    assert bodies == [str(number) for number in range(101)]


async def test_an_endless_list_is_not_passed_off_as_whole(user, github, monkeypatch):
    monkeypatch.setattr(transport, "MAX_PAGES", 3)
    github.fail_next("/comments", 200, [], {"Link": '<?page=2>; rel="next"'}, times=9)
    await failure(ForgeRefusedError, user.repository(NAME).comments(1))
    assert len(github.requests) == 3


async def test_a_renamed_repository_is_followed(either, hosted):
    hosted.rename("acme/motor")
    api = either.repository(NAME)
    await api.create_comment(1, "hello")
    assert (await api.describe()).name == "acme/motor"
    assert len(hosted.comments(1)) == 1


@pytest.mark.parametrize(
    ("status", "header", "value"), [(301, "Location", "{}"), (200, "Link", '<{}>; rel="next"')]
)
async def test_credentials_never_follow_a_link_elsewhere(user, github, status, header, value):
    with FakeGitHub() as elsewhere:
        github.fail_next("/pulls", status, [], {header: value.format(f"{elsewhere.api_url}/user")})
        await failure(ForgeRefusedError, user.repository(NAME).open_pull_requests())
    assert elsewhere.requests == []


async def test_one_narrow_token_serves_until_it_nears_its_end(app, github, hosted, clock):
    github.add_repository("acme/other")
    github.accounts.app_permissions |= {"contents": "write", "actions": "read"}
    api = app.repository(NAME)
    await asyncio.gather(
        api.describe(), api.may_write("ada"), app.repository("ACME/Engine").describe()
    )
    clock.time += 54 * 60
    await api.describe()
    [token] = github.installation_tokens()
    assert token.repository_ids == {hosted.id}
    assert (token.permissions["contents"], token.permissions.get("actions")) == ("read", None)

    clock.time += 2 * 60
    await api.describe()
    assert len(github.installation_tokens()) == 2
    assert 401 not in [each.status for each in github.requests]


async def test_a_revoked_token_is_replaced_once(app, github, hosted):
    api = app.repository(NAME)
    await api.describe()
    github.revoke_installation_tokens()
    await api.create_comment(1, "once")
    assert len(hosted.comments(1)) == 1

    github.fail_next("GET .*/pulls", 401, times=9)
    assert (await failure(ForgeRefusedError, api.pull_request(1))).status == 401
    assert len(github.calls("/pulls")) == 2


async def test_git_gets_a_token_that_only_reads_and_lasts(app, user, connect, github, clock):
    for _ in range(3):
        token = github.accounts.token(await app.repository(NAME).agent_token())
        assert token.permissions == {"contents": "read", "metadata": "read"}
        assert token.expires_at >= clock.time + 30 * 60
        clock.time += 20 * 60
    assert len(github.installation_tokens()) == 2
    assert await user.repository(NAME).agent_token() == github.fetch_token
    assert (
        await connect(GitHubTokenCredentials(github.token)).repository(NAME).agent_token() is None
    )


async def test_a_missing_permission_is_named_and_works_once_granted(app, github):
    del github.accounts.app_permissions["checks"]
    api = app.repository(NAME)
    await api.create_comment(1, "needs no checks")
    error = await failure(ForgeRefusedError, api.set_status(QUEUED))
    assert (error.status, "checks=write" in str(error)) == (403, True)
    github.accounts.app_permissions["checks"] = "write"
    await api.set_status(QUEUED)


async def test_a_hidden_repository_is_not_taken_for_a_missing_thing(app, user, hosted):
    hosted.app_installed = False
    error = await failure(ForgeRefusedError, app.repository(NAME).may_write("ada"))
    assert "not installed on acme/engine" in str(error)
    await failure(ForgeNotFoundError, user.repository("acme/hidden").describe())


async def test_a_wrong_clock_is_suspected_when_the_app_is_refused(connect, app_credentials, clock):
    ahead = ManualClock()
    ahead.time = clock.time + 50
    assert await connect(app_credentials, clock=ahead).login()
    ahead.time += 600
    error = await failure(ForgeRefusedError, connect(app_credentials, clock=ahead).login())
    assert "clock" in str(error)


async def test_a_write_with_no_answer_is_not_repeated(user, connect, github, hosted):
    api = user.repository(NAME)
    with github.down():
        await failure(ForgeUnavailableError, api.create_comment(1, "down"))
    github.drop_next("POST .*/comments")
    await failure(ForgeUnavailableError, api.create_comment(1, "dropped"))
    impatient = connect(GitHubTokenCredentials(github.token), timeout_seconds=0.3).repository(NAME)
    with github.hang_next("POST .*/comments") as hang:
        await failure(ForgeUnavailableError, impatient.create_comment(1, "hung"))
        until(hang.reached.is_set)
    assert [each.body for each in hosted.comments(1)] == ["dropped", "hung"]
    assert len(github.requests) == 3


@pytest.mark.parametrize("content", [b"<html>", b"", {"id": "none"}])
async def test_an_unreadable_answer_counts_as_none(user, github, content):
    github.fail_next("GET", 200, content)
    await failure(ForgeUnavailableError, user.repository(NAME).describe())


@pytest.mark.parametrize(
    ("limit", "seconds"),
    [({"retry_after": 7, "reset_in": 900}, 7), ({"reset_in": 900}, 900), ({"status": 429}, 60)],
)
async def test_nothing_is_sent_until_a_rate_limit_ends(user, github, clock, limit, seconds):
    github.rate_limit(**limit)
    api = user.repository(NAME)
    assert (await failure(ForgeUnavailableError, api.describe())).retry_after_seconds == seconds
    clock.time += seconds - 1
    assert (await failure(ForgeUnavailableError, user.login())).retry_after_seconds == 1
    assert len(github.requests) == 1
    clock.time += 1
    await api.describe()


async def test_pauses_double_while_a_limit_names_no_time(user, github, clock):
    github.rate_limit(times=4)
    pauses = []
    for calm_seconds in (0, 0, 1000, 0):
        pauses.append((await failure(ForgeUnavailableError, user.login())).retry_after_seconds)
        clock.time += pauses[-1] + calm_seconds
    assert pauses == [60, 120, 240, 60]


async def test_a_few_writes_go_at_once_and_many_keep_to_80_a_minute(user, hosted, clock):
    start = clock.time
    for _ in range(90):
        await user.repository(NAME).create_comment(1, "hello")
    delays = [each.created_at - start for each in hosted.comments(1)]
    assert delays[:20] == [0] * 20
    assert sum(delay <= 60 for delay in delays) == 80


async def test_a_limit_pauses_only_its_installation_and_never_tokens(app, github, hosted):
    github.add_repository("acme/sibling")
    other = github.add_repository("other/engine")
    other.installation_id += 1
    other.open_pull(SHA)
    api = app.repository(NAME)
    github.rate_limit("POST /repos/", retry_after=600)
    for _ in range(2):
        await failure(ForgeUnavailableError, api.create_comment(1, "paused"))
    await api.describe()

    github.rate_limit("GET .*/pulls", reset_in=900)
    await failure(ForgeUnavailableError, api.pull_request(1))
    await failure(ForgeUnavailableError, app.repository("acme/sibling").describe())
    assert await app.repository("acme/sibling").agent_token()
    github.rate_limit("POST .*/access_tokens")
    await failure(ForgeUnavailableError, api.agent_token())
    await app.repository("other/engine").create_comment(1, "not paused")
    assert (hosted.comments(1), len(other.comments(1))) == ([], 1)


async def test_an_installation_writes_one_thing_at_a_time(app, github, hosted):
    sibling, other = github.add_repository("acme/sibling"), github.add_repository("other/engine")
    other.installation_id += 1
    for each in (sibling, other):
        each.open_pull(SHA)
    await app.repository("acme/sibling").describe()
    with github.hang_next("POST .*/comments") as hang:
        writes = [asyncio.create_task(app.repository(NAME).create_comment(1, "first"))]
        await asyncio.to_thread(until, hang.reached.is_set)
        writes.append(asyncio.create_task(app.repository("acme/sibling").create_comment(1, "next")))
        await app.repository("other/engine").create_comment(1, "meanwhile")
        assert sibling.comments(1) == []
    await asyncio.gather(*writes)


async def test_no_hour_has_more_than_its_new_posts_but_edits_go_on(user, clock, monkeypatch):
    monkeypatch.setattr(rate_limits, "CREATIONS_AN_HOUR", 3)
    api = user.repository(NAME)
    for _ in range(3):
        comment = await api.create_comment(1, "hello")
        clock.time += 100
    error = await failure(ForgeUnavailableError, api.create_comment(1, "early"))
    assert error.retry_after_seconds == 3300
    await api.update_comment(comment.id, "edited")
    clock.time += 3300
    await api.create_comment(1, "in time")


async def test_with_no_right_to_comment_on_a_commit_its_pull_request_is_told(either, hosted):
    api = either.repository(NAME)
    error = await failure(ForgeRefusedError, api.create_commit_comment(SHA, "Slower."))
    assert "contents=write" in str(error)
    hosted.close_pull(1, merged_as=SHA)
    created = await api.create_commit_comment(SHA, "Slower.")
    assert [each.body for each in hosted.comments(1)] == ["Slower."]
    assert await api.commit_comments(SHA) == [created]


async def test_events_that_never_arrived_are_delivered_again(app, github, hosted, clock):
    event = hosted.push("main", SHA)
    github.deliver(event, "too-old")
    clock.time += 60
    since = datetime.fromtimestamp(clock.time, UTC)
    for guid in ["first", "mended", "second", "first"]:
        github.deliver(event, guid)
    hook = Server(lambda request: Response(202))
    github.webhook_url = f"{hook.url}/hook"
    for guid in ["mended", *map(str, range(100))]:
        github.deliver(event, guid)

    missed = await app.missed_deliveries(since)
    guids = {each.id: each.guid for each in github.deliveries}
    assert [guids[each] for each in missed] == ["first", "second"]
    for each in missed:
        await app.redeliver(each)
    until(lambda: len(github.deliveries) == len(guids) + 2)
    hook.close()
    assert await app.missed_deliveries(since) == []


async def test_no_error_holds_a_token(user, app, github):
    github.fail_next("/user", 401, {"message": f"{github.token}\nis no good"})
    refused = await failure(ForgeRefusedError, user.login())
    assert "[token] is no good" in str(refused)
    github.fail_next("/access_tokens", 201, {"token": github.token})
    unreadable = await failure(ForgeUnavailableError, app.repository(NAME).describe())
    shown = traceback.format_exception(unreadable) + traceback.format_exception(refused)
    assert github.token[:12] not in "".join(shown) + repr(GitHubTokenCredentials(github.token))


@pytest.mark.parametrize(
    ("api_url", "host"),
    [
        ("https://api.example.invalid/", "example.invalid"),
        ("https://git.example.invalid/api/v3", "git.example.invalid"),
        ("https://api.example.invalid:8443/api/v3/", "api.example.invalid:8443"),
    ],
)
async def test_the_web_host_follows_from_the_api_url(api_url, host):
    client = GitHubApi(api_url, GitHubTokenCredentials("unused"))
    await client.close()
    assert client.web_host == host


@pytest.mark.parametrize(
    "make",
    [
        lambda: GitHubAppCredentials("1", "not a key"),
        lambda: GitHubTokenCredentials("pasted\n"),
        lambda: GitHubTokenCredentials("same", "same"),
        lambda: GitHubApi("example.invalid", GitHubTokenCredentials("unused")),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(make):
    with pytest.raises(InputError):
        make()


@pytest.mark.parametrize("name", ["engine", "acme/..", "../user", "acme/engine?x", "a/b/c"])
async def test_a_name_cannot_reach_another_path(user, name):
    with pytest.raises(InputError):
        user.repository(name)
