"""The fake is strict enough for the tests that pass against it to mean something."""

import base64
import json
import os
import subprocess

import httpx
import pytest

from benchfleet_coordinator.forges.github.payloads import parse_payload
from benchfleet_coordinator.forges.github.signatures import verify
from tests.support.github import FakeGitHub
from tests.support.github.wire import Response, Server

SHA = "a" * 40
REPO = "/repos/acme/engine"


@pytest.fixture
def github():
    with FakeGitHub(validate=False) as github:
        yield github


def call(github, method, path, body=None, token=None, version="2022-11-28"):
    headers = {"Authorization": f"Bearer {token or github.token}", "X-GitHub-Api-Version": version}
    return httpx.request(method, github.api_url + path, json=body, headers=headers, verify=False)


def installation_token(github, permissions=None, *repositories):
    ids = frozenset(each.id for each in repositories) or None
    return github.accounts.issue_to_installation(permissions, ids).secret


def git(*arguments, token=None):
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    header = ["-c", f"http.extraHeader=Authorization: Basic {basic}"] if token else []
    env = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": ""}
    return subprocess.run(["git", *header, *arguments], env=env, capture_output=True, text=True)


def test_a_forks_commit_is_fetched_from_its_pull_ref_and_is_on_no_branch(github, repo, tmp_path):
    hosted = github.add_repository("acme/engine", tmp_path / "bare.git", source=repo.path)
    hosted.push("main", repo.commit())
    hosted.open_pull(head := repo.commit({"file": "new"}, branch="change"), fork=True)

    clone = tmp_path / "clone"
    assert git("clone", "--bare", hosted.clone_url, clone).returncode == 0
    assert git("-C", clone, "cat-file", "-e", head).returncode != 0
    assert git("-C", clone, "fetch", "origin", "refs/pull/1/head").returncode == 0
    assert git("-C", clone, "cat-file", "-e", head).returncode == 0
    assert git("-C", clone, "push", "origin", f"{head}:refs/heads/main").returncode != 0


def test_a_private_repository_is_fetched_only_with_its_contents_permission(github, repo, tmp_path):
    hosted = github.add_repository("acme/engine", tmp_path / "bare.git", True, source=repo.path)
    hosted.push("main", repo.commit())
    other = github.add_repository("acme/other")
    right = installation_token(github, {"contents": "read"}, hosted)
    wrong = [
        installation_token(github, {"checks": "write"}, hosted),
        installation_token(github, {"contents": "read"}, other),
    ]

    for token in [None, "unknown", *wrong]:
        assert git("ls-remote", hosted.clone_url, token=token).returncode != 0
    assert "refs/heads/main" in git("ls-remote", hosted.clone_url, token=right).stdout
    assert [each.token.secret for each in github.fetches] == [right]


def check(summary="", **action):
    action = {"label": "a", "description": "b", "identifier": "c"} | action
    output = {"title": "t", "summary": summary}
    return {"name": "bench", "head_sha": SHA, "output": output, "actions": [action]}


@pytest.mark.parametrize(
    ("path", "body_of", "limit"),
    [
        ("/issues/1/comments", lambda n: {"body": "é" * n}, 65_536),
        (f"/statuses/{SHA}", lambda n: {"state": "success", "description": "x" * n}, 140),
        ("/check-runs", lambda n: check("€" * n), 65_535 // 3),
        ("/check-runs", lambda n: check(label="x" * n), 20),
        ("/check-runs", lambda n: check(description="x" * n), 40),
        ("/check-runs", lambda n: check(identifier="x" * n), 20),
    ],
)
def test_one_more_than_a_limit_is_refused(github, path, body_of, limit):
    github.add_repository("acme/engine").open_pull(SHA)
    token = installation_token(github)
    assert call(github, "POST", REPO + path, body_of(limit), token).status_code == 201
    assert call(github, "POST", REPO + path, body_of(limit + 1), token).status_code == 422


def test_a_call_needs_the_api_version_and_the_right_token(github):
    github.add_repository("acme/engine")
    elsewhere = installation_token(github, None, github.add_repository("acme/other"))
    assert call(github, "GET", REPO).status_code == 200
    assert call(github, "GET", REPO, version="2026-03-10").status_code == 400
    assert call(github, "GET", REPO, token="unknown").status_code == 401
    assert call(github, "GET", REPO, token=elsewhere).status_code == 404
    assert call(github, "GET", "/app").status_code == 401
    assert call(github, "POST", f"{REPO}/check-runs", check()).status_code == 403


def test_traffic_that_breaks_githubs_description_fails_the_test():
    if not os.environ.get("BENCHFLEET_REFERENCE_DATA"):
        pytest.skip("needs $BENCHFLEET_REFERENCE_DATA")
    github = FakeGitHub()
    github.add_repository("acme/engine").default_branch = 7
    call(github, "POST", f"{REPO}/statuses/{SHA}", {"state": "fine"})
    call(github, "GET", f"{REPO}?colour=red")
    call(github, "GET", f"{REPO}/nonsense")
    faults = "request.state.*no parameter colour.*response.default_branch.*no such operation"
    with pytest.raises(AssertionError, match=f"(?s){faults}"):
        github.close()


def test_every_event_arrives_signed_and_can_be_read(github):
    hosted = github.add_repository("acme/engine")
    body = {"name": "bench", "head_sha": SHA}
    call(github, "POST", f"{REPO}/check-runs", body, installation_token(github))
    [run] = hosted.check_runs(SHA)
    pull_events = [
        hosted.open_pull(SHA, draft=True),
        hosted.push_to_pull(1, "c" * 40),
        hosted.mark_ready(1),
        hosted.label(1, "perf"),
        hosted.unlabel(1, "perf"),
        hosted.close_pull(1),
        hosted.reopen_pull(1),
    ]
    events = [
        *pull_events,
        hosted.comment_on(1, "ada", "/benchmark"),
        hosted.edit_comment(hosted.comments(1)[0].id, "/benchmark again"),
        hosted.delete_comment(hosted.comments(1)[0].id),
        hosted.push("main", SHA),
        hosted.merge_group(SHA),
        hosted.workflow_run("Build", "a title"),
        hosted.rerun_check(run),
        hosted.press_button(run, "approve"),
        hosted.rerun_all_checks(SHA),
    ]
    received = []
    hook = Server(lambda request: received.append(request) or Response(202))
    github.webhook_url = f"{hook.url}/webhooks/github"
    statuses = {github.deliver(event) for event in events}
    hook.close()

    assert statuses == {202}
    for event, request in zip(events, received, strict=True):
        assert verify(github.webhook_secret, request.body, request.headers["X-Hub-Signature-256"])
        assert json.loads(request.body) == event.payload
        assert parse_payload(request.headers["X-GitHub-Event"], request.body)
    times = [event.payload["pull_request"]["updated_at"] for event in pull_events]
    assert times == sorted(set(times))
