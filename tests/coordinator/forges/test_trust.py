"""Whose code runs as trusted: renames, transfers, reused names, mirrors and Dependabot."""

import asyncio
import contextlib
from datetime import timedelta
from unittest.mock import AsyncMock

import pytest
from sqlmodel import select

from benchfleet_coordinator.forges import inbox
from benchfleet_coordinator.forges.errors import ForgeUnavailableError, WrongRepositoryError
from benchfleet_coordinator.forges.github.credentials import UserIdentity
from benchfleet_coordinator.forges.github.forge import GitHubForge
from benchfleet_coordinator.git.mirrors import Mirrors
from benchfleet_coordinator.operations import runs as run_operations
from benchfleet_coordinator.operations.repositories import add_repository, list_repositories
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_coordinator.settings import GitHubSettings
from benchfleet_coordinator.store import outbox, repositories
from benchfleet_coordinator.store.database import now
from benchfleet_coordinator.store.tables.core import Job, Repository, Run
from benchfleet_coordinator.store.tables.outbox import OutboxKind
from benchfleet_shared.errors import ConflictError, InputError, NotFoundError
from benchfleet_shared.model.states import Role, State
from tests.coordinator.forges.drivers import NAME
from tests.coordinator.forges.in_process import SteppedCoordinator
from tests.coordinator.in_process import new_actor, open_bridged_services, open_services
from tests.support.repos import Repo

pytestmark = pytest.mark.anyio
DEPENDABOT = "dependabot[bot]"
only_github = pytest.mark.parametrize("driver", ["github-token"], indirect=True)


@pytest.fixture
async def connect(tmp_path):
    with contextlib.ExitStack() as stack:

        async def connect(driver):
            services, bridge = stack.enter_context(
                open_bridged_services(tmp_path / "data", driver.forge)
            )
            return SteppedCoordinator(services, bridge, await new_actor(services, Role.ADMIN))

        yield connect


@pytest.fixture
async def coordinator(driver, connect):
    return await connect(driver)


async def test_whoever_takes_an_old_name_gets_no_run_post_or_push(driver, coordinator, commits):
    assert not (await coordinator.add(driver.clone_url)).warnings
    driver.rename_repository("acme/renamed")
    assert "queued" in await coordinator.handle(driver.open_pull_request(commits.change))

    driver.reuse_name(commits.later)
    with pytest.raises(WrongRepositoryError, match=f"repos set {NAME} --url"):
        await coordinator.submit("main")
    assert "is stopped" in await coordinator.handle(driver.comment(1, "/benchmark"))
    assert ["is stopped" in each for each in await coordinator.post()] == [True, True]
    with pytest.raises(WrongRepositoryError):
        await coordinator.bridge.token_for_publishing(await coordinator.row())
    with pytest.raises(ConflictError, match="is stopped"):
        await coordinator.bridge.token_for_agent(await coordinator.row())

    await coordinator.set(url=driver.clone_url.replace(NAME, "acme/renamed"))
    assert (await coordinator.submit("main")).head.sha == commits.main
    assert await coordinator.post() == []
    assert len(driver.comments(1)) == 2


async def test_a_new_owner_is_trusted_only_once_an_admin_says_so(driver, coordinator, commits):
    await coordinator.add(driver.clone_url)
    driver.push("refs/heads/main", commits.change)
    driver.transfer_repository()
    with pytest.raises(WrongRepositoryError, match="has a new owner, as outsider/parser"):
        await coordinator.submit("main")
    with pytest.raises(InputError, match="has moved to outsider/parser"):
        await coordinator.set(url=driver.clone_url)
    await coordinator.set(url=driver.clone_url.replace("acme", "outsider"))
    assert (await coordinator.submit("main")).trusted


@only_github
async def test_with_the_api_down_only_confirmed_branches_run_and_events_wait(
    driver, coordinator, commits
):
    await coordinator.add(driver.clone_url)
    await coordinator.submit("main")
    with driver.github.down():
        assert (await coordinator.submit("main")).trusted
        outcome = await coordinator.handle(driver.open_pull_request(commits.change))
        assert outcome.startswith("will try again")
        with pytest.raises(ForgeUnavailableError):
            await coordinator.submit("change")
    [outcome] = await coordinator.retry()
    assert "queued" in outcome


@only_github
async def test_an_old_webhook_proves_nothing_while_the_api_is_down(driver, coordinator, commits):
    await coordinator.add(driver.clone_url)
    old = driver.open_pull_request(commits.change)
    driver.rename_repository("acme/renamed")
    driver.reuse_name(commits.later)
    with driver.github.down():
        assert (await coordinator.handle(old)).startswith("will try again")
    [outcome] = await coordinator.retry()
    assert "is stopped" in outcome
    assert not await coordinator.read(lambda session: session.exec(select(Run)).all())


@only_github
async def test_an_event_outlasts_an_outage_of_days(driver, coordinator, commits, monkeypatch):
    await coordinator.add(driver.clone_url)
    monkeypatch.setattr(inbox, "now", lambda: now() + timedelta(days=5))
    with driver.github.down():
        await coordinator.handle(driver.open_pull_request(commits.change))
    [outcome] = await coordinator.retry()
    assert "queued" in outcome


async def test_no_fetch_comes_between_a_check_and_the_reading_that_it_covers(repo, tmp_path):
    row, later = Repository(name=NAME, url=str(repo.path), created_at=now()), []

    async def check(_repository):
        if not later:
            repo.git("branch", "unchecked", stray)
            later.append(asyncio.create_task(mirrors.read(row, lambda git: git.tips())))
            await asyncio.sleep(0)  # That call gets as far as it can.
        return True

    repo.with_change()
    stray = repo.commit()
    repo.git("reset", "--quiet", "--hard", "HEAD^")
    with contextlib.closing(Mirrors(tmp_path / "mirrors", None, check=check)) as mirrors:
        with pytest.raises(NotFoundError):
            await mirrors.read(row, lambda git: git.resolve("unchecked~0"))
        assert "unchecked" in await later[0]


@only_github
async def test_our_name_for_a_repository_links_it_to_nothing(driver, coordinator, commits):
    [warning] = (await coordinator.add(str(driver.remote.git.path))).warnings
    assert "--link" in warning
    outcome = await coordinator.handle(driver.open_pull_request(commits.change))
    assert outcome.endswith(f"--link github:{NAME}`")
    assert driver.github.requests == []

    for link in ("gitlab:acme/parser", "github:acme/unknown", "github:parser"):
        with pytest.raises(InputError):
            await coordinator.set(link=link)
    await coordinator.set(link=f"github:{NAME}")
    assert "queued" in await coordinator.handle(driver.push_to_pull_request(1, commits.later))
    assert await coordinator.post() == []
    assert await coordinator.bridge.token_for_agent(await coordinator.row()) is None

    await coordinator.set(link="none")
    assert "not registered" in await coordinator.handle(driver.close_pull_request(1))


@only_github
async def test_a_second_name_for_a_renamed_repository_is_warned_of(driver, coordinator):
    await coordinator.add(driver.clone_url)
    driver.rename_repository("acme/renamed")
    added = await coordinator.add(driver.clone_url.replace(NAME, "acme/renamed"), "acme/renamed")
    assert f"the same repository as {NAME}" in added.warnings[0]


@only_github
async def test_only_what_has_changed_or_was_deleted_is_sent_again(driver, coordinator, commits):
    await coordinator.add(driver.clone_url)
    await coordinator.handle(driver.open_pull_request(commits.change, fork=True))
    await coordinator.post()
    [run] = await coordinator.read(lambda session: session.exec(select(Run)).all())
    sent = len(driver.github.requests)
    for kind, subject in [(OutboxKind.COMMENT, 1), (OutboxKind.CHECK, run.id)]:
        write = coordinator.services.database.write
        await write(outbox.enqueue, run.repository_id, kind, subject, now())
    await coordinator.post()
    assert len(driver.github.requests) == sent

    await coordinator.handle(driver.delete_comment(driver.remote.comments(1)[0].id))
    await coordinator.post()
    assert len(driver.comments(1)) == 1


async def test_dependabots_commits_are_untrusted_until_merged(new_driver, connect, tmp_path):
    triggers = {"pull-request": {}, "push": {"branches": ["**"]}}
    repo = Repo(tmp_path / "clone").with_change(secrets=["KEY"], triggers=triggers)
    bump, other = repo.git("rev-parse", "change"), repo.commit(branch="other")
    driver = new_driver("github-token", repo)
    remote, coordinator = driver.remote, await connect(driver)
    await coordinator.add(driver.clone_url)

    async def handle(event):
        return await coordinator.handle(driver.sign(event))

    # As a poll finds it, with no word of who pushed.
    await handle(remote.push("dependabot/pip/six", bump, by="ghost"))
    submitted = await coordinator.submit(bump)
    await run_operations.cancel_run(coordinator.services, coordinator.admin, submitted.id)
    await run_operations.retry_run(coordinator.services, coordinator.admin, submitted.id)
    remote.push("dependabot/pip/six", None)
    await handle(remote.push("deps/six", other, by=DEPENDABOT))
    opened = remote.open_pull(other, branch="deps/six", author=DEPENDABOT)
    assert State.AWAITING_APPROVAL in await handle(opened)
    await handle(remote.comment_on(1, "maintainer", "/benchmark", at=now().timestamp() + 2))

    jobs = await coordinator.read(lambda session: session.exec(select(Run, Job).join(Job)).all())
    assert len(jobs) == 6
    for run, job in jobs:
        assert not any([run.trusted, run.branch, job.plan.trusted, job.plan.secrets])
    remote.push("main", bump, by=DEPENDABOT)
    assert (await coordinator.submit(bump)).trusted
    await driver.forge.close()


async def test_a_pull_request_gives_dependabots_branch_away(new_driver, connect, tmp_path):
    triggers = {"pull-request": {}, "push": {"branches": ["**"]}}
    repo = Repo(tmp_path / "clone").with_change(secrets=["KEY"], triggers=triggers)
    bump = repo.git("rev-parse", "change")
    driver = new_driver("github-token", repo)
    coordinator = await connect(driver)
    await coordinator.add(driver.clone_url)
    await coordinator.poll()

    driver.remote.open_pull(bump, branch="deps/six", author=DEPENDABOT)
    await coordinator.poll()
    await coordinator.submit("deps/six")
    await coordinator.submit("main", base="deps/six")
    runs = await coordinator.read(lambda session: session.exec(select(Run)).all())
    assert [run.trusted for run in runs] == [False] * 4

    driver.remote.push("main", bump)
    assert (await coordinator.submit(bump)).trusted
    await driver.forge.close()


@only_github
async def test_dependabots_branch_is_known_by_a_pull_request_that_ran_nothing(
    driver, coordinator, commits
):
    async def is_trusted(sha):
        row = await coordinator.row()
        return await coordinator.services.mirrors.read(row, lambda git: git.is_on_a_branch(sha))

    remote = driver.remote
    await coordinator.add(driver.clone_url)
    opened = remote.open_pull(commits.change, branch="six-2", author=DEPENDABOT, draft=True)
    assert "skipped" in await coordinator.handle(driver.sign(opened))
    remote.push("six-2", commits.later)  # As a workflow does that updates a lock file.
    assert not (await coordinator.submit("six-2")).trusted
    # Neither closing it, nor another's pull request from that branch, makes it trusted.
    await coordinator.handle(driver.sign(remote.close_pull(1)))
    await coordinator.handle(driver.sign(remote.open_pull(commits.later, branch="six-2")))
    assert [await is_trusted(each) for each in commits[1:]] == [True, False, False]

    remote.push("develop", commits.later)
    assert await is_trusted(commits.later)


@pytest.mark.parametrize(
    ("committer", "subject", "trusted"),
    [
        ("GitHub", "Bump six from 1 to 2", False),
        ("GitHub Enterprise", "Bump six from 1 to 2", False),
        (DEPENDABOT, "Bump six from 1 to 2", False),
        ("GitHub", "Bump six from 1 to 2 (#7)", True),
        ("A maintainer", "Bump six from 1 to 2", True),
    ],
)
async def test_dependabots_branch_is_known_by_its_commit_before_any_pull_request(
    committer, subject, trusted, repo, tmp_path, monkeypatch
):
    repo.with_change(secrets=["KEY"])
    monkeypatch.setenv("GIT_AUTHOR_NAME", DEPENDABOT)
    monkeypatch.setenv("GIT_COMMITTER_NAME", committer)
    repo.git("commit", "--amend", "--reset-author", f"--message={subject}")
    with open_services(tmp_path / "data") as services:
        coordinator = services, await new_actor(services, Role.ADMIN)
        await add_repository(*coordinator, NAME, str(repo.path))
        run = await run_operations.submit_run(*coordinator, Submission(NAME, "change"))
        assert run.trusted is trusted
        assert any("Dependabot's" in each for each in run.caveats) is not trusted
        repo.git("branch", "--force", "main", "change")
        assert (await run_operations.submit_run(*coordinator, Submission(NAME, "main"))).trusted


@only_github
async def test_removing_a_link_trusts_no_other_repository(driver, coordinator, commits):
    await coordinator.add(driver.clone_url)
    driver.rename_repository("acme/renamed")
    driver.reuse_name(commits.later)
    with pytest.raises(ConflictError, match="--url"):
        await coordinator.set(link="none")
    with pytest.raises(WrongRepositoryError):
        await coordinator.submit("main")


@only_github
async def test_a_refused_token_is_not_mistaken_for_a_move(driver, coordinator, monkeypatch):
    await coordinator.add(driver.clone_url)
    before = await coordinator.row()
    monkeypatch.setattr(UserIdentity, "token", AsyncMock(return_value="expired"))
    with pytest.raises(WrongRepositoryError, match=r"so replace it$"):
        await coordinator.bridge.identities.confirm(before)
    with pytest.raises(InputError, match="so replace it"):
        await coordinator.set(url=driver.clone_url)
    assert await coordinator.row() == before


@only_github
async def test_a_mirror_that_an_upgrade_unlinked_is_listed_with_the_remedy(driver, coordinator):
    async def warnings():
        [listed] = await list_repositories(coordinator.services, coordinator.admin)
        return list(listed.warnings)

    def as_polled_by_the_first_release(session):
        repositories.find(session, NAME).sqlmodel_update({"github_id": 7, "github_name": NAME})

    await coordinator.add(str(driver.remote.git.path))
    assert await warnings() == []
    await coordinator.services.database.write(as_polled_by_the_first_release)
    [warning] = await warnings()
    assert f"benchctl repos set {NAME} --link github:{NAME}" in warning
    await coordinator.set(link=f"github:{NAME}")
    assert await warnings() == []


@pytest.mark.parametrize(
    ("api_url", "url", "name"),
    [
        ("https://api.github.com", f"git@github.com:{NAME}.git", NAME),
        ("https://api.github.com", f"ssh://git@github.com:22/{NAME}.git", NAME),
        ("https://api.github.com", f"ssh://git@ssh.github.com:443/{NAME}.git", NAME),
        ("https://api.github.com", f"https://www.github.com/{NAME}", NAME),
        ("https://api.github.com", f"https://github.com:8443/{NAME}", None),
        ("https://git.example/api/v3", f"ssh://git@git.example:2222/{NAME}.git", NAME),
        ("https://git.example/api/v3", f"https://www.git.example/{NAME}", None),
        ("https://git.example:8443/api/v3", f"git@git.example:{NAME}.git", NAME),
        ("https://git.example:8443/api/v3", f"https://git.example/{NAME}", None),
    ],
)
async def test_each_of_githubs_own_urls_is_known_as_its(api_url, url, name):
    forge = GitHubForge(GitHubSettings(api_url, "token", None, None, None, "secret", None))
    await forge.close()
    assert forge.name_in_url(url) == name
