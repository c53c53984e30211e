import json
import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from benchfleet_coordinator.forges.github.payloads import parse_payload
from benchfleet_shared.errors import InputError

SHA = "a" * 40
OURS = {"id": 1, "full_name": "acme/engine"}


def parse(name, **fields):
    return parse_payload(name, json.dumps({"repository": OURS} | fields).encode())


def pull_request(head=None, **fields):
    head = {"ref": "change", "sha": SHA, "repo": OURS} | (head or {})
    pull = {"number": 1, "head": head, "base": {"ref": "main", "sha": SHA}} | fields
    return parse("pull_request", action="opened", pull_request=pull).pull_request


@pytest.fixture(scope="module")
def real():
    if not (folder := os.environ.get("BENCHFLEET_REFERENCE_DATA")):
        pytest.skip("needs $BENCHFLEET_REFERENCE_DATA")
    return {
        path.stem.removesuffix(".derived"): parse_payload(
            path.name.split(".")[0], path.read_bytes()
        )
        for path in Path(folder, "github", "payloads").glob("*.json")
    }


def test_every_real_payload_is_read_or_ignored(real):
    assert {name for name, event in real.items() if not event} == {"ping", "installation.created"}


def test_real_payloads_mean_what_their_names_say(real):
    assert not real["pull_request.opened"].pull_request.is_fork
    assert real["pull_request.opened-fork"].pull_request.is_fork
    assert real["pull_request.closed-deleted-head-repo"].pull_request.is_fork
    assert real["pull_request.labeled"].label in real["pull_request.labeled"].pull_request.labels
    assert real["issue_comment.created-on-pr"].on_pull_request
    assert not real["issue_comment.created-on-issue"].on_pull_request
    assert real["push.tag"].branch is None
    assert real["push.deleted-branch"].deleted
    assert real["push.new-branch"].branch
    assert not real["push.new-branch"].deleted
    assert real["merge_group.checks_requested"].base_branch == "main"
    assert not real["workflow_run.completed"].is_fork
    assert real["workflow_run.completed"].workflow_name
    assert real["check_run.requested_action"].identifier
    assert real["check_run.rerequested"].identifier is None


def test_a_minimal_pull_request_is_read():
    pull = pull_request(title=None, labels=None, user=None, updated_at="2030-01-02T03:04:05")
    assert (pull.is_fork, pull.draft, pull.title, pull.labels) == (False, False, "", ())
    assert pull.updated_at == datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)


@pytest.mark.parametrize("head", [None, OURS | {"id": 2}, OURS | {"full_name": "other/engine"}])
def test_a_head_that_is_not_plainly_ours_is_a_fork(head):
    assert pull_request({"repo": head}).is_fork
    run = {"id": 1, "head_sha": SHA, "head_repository": head}
    assert parse("workflow_run", action="completed", workflow_run=run).is_fork


@pytest.mark.parametrize(
    ("user", "is_bot"),
    [({"login": "a", "type": "Bot"}, True), ({"login": "a[bot]"}, True), (None, False)],
)
def test_a_bot_is_known_by_its_type_or_its_name(user, is_bot):
    issue, comment = {"number": 7, "pull_request": {}}, {"id": 1, "user": user}
    event = parse("issue_comment", action="created", issue=issue, comment=comment)
    assert (event.number, event.on_pull_request, event.comment.user.is_bot) == (7, True, is_bot)


@pytest.mark.parametrize("sha", ["--upload-pack=x", "main", SHA[:7], f"{SHA}\n", None, 7])
def test_only_hex_passes_for_a_commit(sha):
    with pytest.raises(InputError, match=r"pull_request\.head\.sha"):
        pull_request({"sha": sha})


def test_a_missing_field_is_named():
    with pytest.raises(InputError, match=r"check_suite\.head_sha"):
        parse("check_suite", action="rerequested", check_suite={})


@pytest.mark.parametrize("payload", [b"", b"[]", b"null", b"\xff", b"[" * 5000])
def test_what_is_no_json_object_is_bad_input_only_in_an_event_that_we_use(payload):
    with pytest.raises(InputError, match="malformed pull_request event"):
        parse_payload("pull_request", payload)
    assert parse_payload("star", payload) is None
