"""What only Gitea does."""

from html.parser import HTMLParser

import httpx
import pytest

from benchfleet_coordinator.forges.errors import ForgeRefusedError
from benchfleet_coordinator.forges.gitea.forge import GiteaForge
from benchfleet_coordinator.settings import GiteaSettings
from benchfleet_shared.errors import AuthenticationError
from benchfleet_shared.reports.markdown import ReportedRun, render
from benchfleet_shared.v1 import control_pb2 as pb
from tests.coordinator.forges.drivers import MAINTAINER, NAME
from tests.coordinator.forges.gitea_driver import BOT
from tests.support import programs, reports
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
async def driver(new_driver, commits):
    driver = new_driver("gitea", commits.repo)
    yield driver
    await driver.forge.close()


def test_its_own_webhooks_reach_the_coordinator_and_a_pull_request_with_no_branch_waits(
    new_driver, new_fleet, commits
):
    driver = new_driver("gitea", commits.repo)
    fleet = new_fleet("--http-listen=127.0.0.1:0", env=driver.env)
    fleet.client.add_repository(NAME, driver.clone_url)
    driver.add_webhook(f"http://{fleet.listeners['http']}/webhooks/gitea", content_type="form")

    driver.open_pull_request_with_no_branch(commits.change)
    [report] = until(lambda: driver.comments(1))
    assert "approval" in report
    assert fleet.client.runs()[0].state == pb.STATE_AWAITING_APPROVAL
    until(lambda: "pull_request.opened" in fleet.ctl("deliveries").stdout)
    assert any(not each.id.startswith("gitea:poll") for each in fleet.client.deliveries())


@pytest.mark.anyio
async def test_a_pull_request_with_no_branch_is_a_forks(driver, commits):
    driver.open_pull_request_with_no_branch(commits.change)
    assert (await driver.forge.repository(NAME).pull_request(1)).is_fork


@pytest.mark.anyio
async def test_a_comment_on_a_merged_commit_goes_to_its_pull_request(driver, commits):
    driver.open_pull_request(commits.change)
    driver.merge_pull_request(1)
    api = driver.forge.repository(NAME)
    merged = (await api.pull_request(1)).merge_commit
    created = await api.create_commit_comment(merged, "Slower.")
    assert driver.comments(1) == ["Slower."]
    assert created in await api.commit_comments(merged)


@pytest.mark.anyio
async def test_a_write_follows_a_rename_and_every_page_of_a_list_is_read(
    driver, commits, monkeypatch
):
    monkeypatch.setattr("benchfleet_coordinator.forges.gitea.transport._PAGE_SIZE", 1)
    driver.open_pull_request(commits.change)
    driver.open_pull_request(commits.later)
    api = driver.forge.repository(NAME)
    assert {each.number for each in await api.open_pull_requests()} == {1, 2}
    driver.rename_repository("acme/renamed")
    await api.create_comment(1, "After the rename.")
    assert driver.comments(1) == ["After the rename."]


@pytest.mark.anyio
async def test_an_account_that_is_no_administrator_and_a_wrong_token_are_named(driver):
    driver.set_permission(BOT, "write")
    with pytest.raises(ForgeRefusedError, match="administrator of the repository"):
        await driver.forge.repository(NAME).may_write(MAINTAINER)

    forge = GiteaForge(GiteaSettings(driver.gitea.url, "f00d" * 10, None, "secret", None))
    with pytest.raises(ForgeRefusedError, match="BENCHFLEET_GITEA_TOKEN") as refusal:
        await forge.login()
    await forge.close()
    assert "f00d" not in str(refusal.value)


@pytest.mark.anyio
async def test_forgejos_headers_are_read_and_no_secret_accepts_nothing(driver, commits):
    headers, body = driver.push("refs/heads/topic", commits.main)
    renamed = {k.replace("gitea", "forgejo"): v for k, v in headers.items() if "gitea" in k}
    assert driver.forge.accept_webhook(renamed, body) == driver.forge.accept_webhook(headers, body)
    polling = GiteaForge(GiteaSettings(driver.gitea.url, "token", None, None, 60))
    with pytest.raises(AuthenticationError):
        polling.accept_webhook(headers, body)


@pytest.mark.anyio
async def test_its_renderer_makes_no_link_or_markup_of_users_text(driver, commits):
    driver.open_pull_request(commits.change)
    words = (
        f"@{MAINTAINER} #1 !1 http://a.example [a](b) <img src=x> :tada: $x$ | {reports.HOSTILE}"
    )
    run = reports.run(
        reports.job(reports.finding(words, 1, 2, note=words), reports.finding("b", 1, 2))
    )
    run.caveats.append(words)
    request = {"Mode": "comment", "Context": f"/{NAME}", "Text": render([ReportedRun(run)])}
    token = driver.env["BENCHFLEET_GITEA_TOKEN"]
    response = httpx.post(
        f"{driver.gitea.url}/api/v1/repos/{NAME}/markup",
        json=request,
        headers={"Authorization": f"token {token}"},
    )
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(response.raise_for_status().text)
    assert sum(tag == "td" for tag, _ in tags) == 2 * 7
    assert [each for each in tags if each[0] in ("a", "img", "script") or "math" in str(each)] == []


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://git.example/code/acme/parser.js.git", "acme/parser.js"),
        ("ssh://git@git.example:2222/acme/parser.git", "acme/parser"),
        ("git@git.example:acme/parser", "acme/parser"),
        ("http://git.example/code/acme/parser.git", None),
        ("https://git.example/acme/parser.git", None),
        ("https://git.example.evil.example/code/acme/parser.git", None),
    ],
)
def test_only_a_url_below_the_servers_address_gets_its_token(url, name):
    forge = GiteaForge(GiteaSettings("https://git.example/code/", "token", None, "secret", None))
    assert forge.name_in_url(url) == name


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"TOKEN": "t", "WEBHOOK_SECRET": "s"}, "--gitea-url"),
        ({"URL": "https://git.example"}, "BENCHFLEET_GITEA_TOKEN"),
        ({"URL": "https://git.example", "TOKEN": "t"}, "no Gitea event would arrive"),
    ],
)
def test_half_a_set_up_is_refused(tmp_path, settings, words):
    env = {f"BENCHFLEET_GITEA_{name}": value for name, value in settings.items()}
    outcome = programs.run("benchfleet-coordinator", f"--data-dir={tmp_path}", env=env)
    outcome.refused(2, words)
