"""The steps of action.yml, from a shallow checkout of a private repository."""

import json
import os
from pathlib import Path

import pytest

from tests.support.actions import FakeRunner
from tests.support.github.records import Event
from tests.support.repos import HARNESS, Repo, suite_file, values

BOT = "github-actions[bot]"


def open_pull(repo, remote, **options):
    """Returns its event, and the commit that GitHub would check out for it."""
    remote.push("main", repo.git("rev-parse", "main"))
    sha = repo.git("rev-parse", "change")
    return remote.open_pull(sha, **options), sha


def trial_merge(repo, remote):
    repo.git("checkout", "--quiet", "--detach", "main")
    repo.git("merge", "--quiet", "--no-ff", "--no-edit", "-X", "theirs", "change")
    remote.git.set_ref("refs/pull/1/merge", repo.git("rev-parse", "HEAD"))
    return repo.git("rev-parse", "HEAD")


def test_a_regression_fails_the_job_with_one_comment_that_the_next_push_edits(
    repo, remote, runner, token, github, tmp_path
):
    touch = f"$(touch {tmp_path}/ran)"
    loosened = suite_file(build="env > built", gate=False)
    repo.with_change(head={".benchfleet.yml": loosened}, build="true")
    merge_base = repo.git("rev-parse", "main")
    repo.git("checkout", "--quiet", "main")
    repo.commit({"values": values(parse=10, render=200)})
    event, head = open_pull(repo, remote, title=touch, branch=touch.replace(" ", "${IFS}"))
    remote.comment_on(1, "outsider", "Mine.\n\n<!-- benchfleet:action:benchfleet -->")
    github.drop_next("POST .*/comments")

    job = runner.run(event, token, sha=trial_merge(repo, remote))
    assert job.code == 1
    assert job.summary.startswith("### 1 regressed, 1 unchanged. The gate fails.\n\n[The report](")
    assert "Only head's commands were used" in job.summary
    assert job.annotations == [("error", "1 regressed, 1 unchanged. The gate fails.")]
    [comment] = remote.comments(1, by=BOT)
    assert comment.body.startswith(job.summary)
    assert not github.calls("PATCH")  # The lost answer's comment was found, and was right.
    expected = {
        "gate": "failed",
        "exit-code": "1",
        "regressed": "1",
        "base": merge_base,
        "head": head,
    }
    assert expected.items() <= job.outputs.items()
    assert json.loads(Path(job.outputs["json"]).read_text())["jobs"][0]["gate"] == "failed"
    uploaded = {each.name for each in (runner.artifacts / "benchfleet").iterdir()}
    assert {"index.html", "log.txt", "samples.csv"} <= uploaded
    built = [each.read_text() for each in tmp_path.glob("cache-0/**/built")]
    assert [token in each for each in built] == [False, False]

    repo.git("checkout", "--quiet", "change")
    mended = repo.commit({"values": values(parse=100, render=200)})
    job = runner.run(remote.push_to_pull(1, mended), token, sha=mended)
    assert (job.code, job.outputs["gate"]) == (0, "passed")
    assert "The build of base was kept" in job.summary
    [comment] = remote.comments(1, by=BOT)
    assert comment.body.startswith("### 2 unchanged. The gate passes.")
    assert not (tmp_path / "ran").exists()


def test_a_fork_gets_a_summary_and_a_second_workflow_posts_it_as_data(
    repo, remote, runner, token, github
):
    repo.with_change(head={"values": "parse 150\nrender 200\n::error::@all 1\n"})
    event, head = open_pull(repo, remote, fork=True)
    read_only = github.accounts.issue_to_workflow("read").secret
    job = runner.run(event, read_only, sha=head, fail="false")
    assert (job.code, job.outputs["gate"], remote.comments(1)) == (0, "failed", [])
    assert "1 regressed" in job.summary
    assert [level for level, _ in job.annotations] == ["notice", "warning"]
    assert "a second workflow" in job.annotations[0][1]

    finished = remote.workflow_run("Benchmarks", "A change", sha=head, event="pull_request")
    finished.payload["workflow_run"]["head_repository"] = event.payload["pull_request"]["head"][
        "repo"
    ]
    path = runner.artifacts / "benchfleet/outcome.json"
    written = json.loads(path.read_text())

    def post(**changes):
        path.write_text(json.dumps(written | changes))
        return runner.run(finished, token)

    remote.open_pull(repo.commit(), branch="other")
    assert "not the newest commit of #2" in post(pull_number=2).log
    assert post(run={}).code == post(run="text").code == 2
    assert remote.comments(1) == remote.comments(2) == []
    forged = written["run"] | {
        "logUrl": "https://evil.example",
        "caveats": ["[a](https://evil.example)"],
    }
    assert post(run=forged).code == 0
    [comment] = remote.comments(1, by=BOT)
    assert comment.body.startswith("### 1 regressed")
    assert "://evil" not in comment.body


def test_a_mistake_replaces_the_last_result_and_an_older_job_does_not(repo, remote, runner, token):
    repo.with_change(head={".benchfleet.yml": "suites: {bench: {rnu: a}}"})
    event, head = open_pull(repo, remote)
    job = runner.run(event, token, sha=head)
    assert (job.code, job.outputs["gate"], job.outputs["json"]) == (2, "", "")
    [comment] = remote.comments(1)
    assert comment.body.startswith("### Could not start: .benchfleet.yml:")
    assert "unknown key 'rnu' in suites.bench; did you mean 'run'?\n" in comment.body

    remote.push_to_pull(1, repo.commit())
    job = runner.run(event, token, sha=head, budget="soon")
    assert "the input `budget`" in job.summary
    assert [each.body for each in remote.comments(1)] == [comment.body]


def test_a_fork_is_not_measured_where_it_would_have_secrets(repo, remote, runner, token, tmp_path):
    event, _ = open_pull(repo.with_change(build=f"touch {tmp_path}/ran"), remote, fork=True)
    job = runner.run(
        Event("pull_request_target", event.payload), token, sha=repo.git("rev-parse", "main")
    )
    assert job.code == 2
    assert "could use this repository's secrets" in job.summary
    assert not (tmp_path / "ran").exists()


def test_a_push_is_compared_with_what_it_replaced_and_a_command_needs_no_suite_file(
    repo, remote, runner, token
):
    commits = repo.with_history(100, 150, 150)
    first = runner.run(remote.push("main", commits[0]), token, sha=commits[0])
    assert (first.code, first.outputs["gate"]) == (0, "")
    assert "Nothing to compare" in first.summary

    inputs = {"command": "bash harness.sh", "format": "custom-json", "bench": "parse\n"}
    job = runner.run(remote.push("main", commits[2]), token, sha=commits[2], **inputs)
    assert (job.code, job.outputs["base"]) == (1, commits[0])
    assert "1 regressed. The gate fails." in job.summary


def test_empty_inputs_have_their_defaults_and_any_artifact_can_be_uploaded(
    repo, remote, runner, token
):
    repo.with_change(build="mkdir a:b && touch 'a:b/why?.txt'", artifacts=["a:b/*"])
    event, head = open_pull(repo, remote)
    # In a `container` job, another user owns the checkout.
    owner = "65534" if os.geteuid() == 0 else None
    job = runner.run(event, token, sha=head, owner=owner, fail="", comment="", cache="", explain="")
    assert (job.code, len(remote.comments(1))) == (1, 1)
    assert list(runner.artifacts.glob("**/a%3Ab/why%3F.txt"))

    job = runner.run(event, token, sha=head, name="two words")
    assert (job.code, job.annotations[0][0]) == (2, "error")


def test_a_private_submodule_is_fetched_with_the_token(
    repo, remote, runner, token, github, tmp_path
):
    library = Repo(tmp_path / "library")
    pinned = library.commit({"harness.sh": HARNESS})
    hosted = github.add_repository("acme/library", tmp_path / "lib.git", True, source=library.path)
    hosted.push("main", pinned)
    repo.commit({".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {hosted.clone_url}\n'})
    (repo.path / "lib").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{pinned},lib")
    event, head = open_pull(repo.with_change(run="bash lib/harness.sh"), remote)
    assert runner.run(event, token, sha=head).outputs["regressed"] == "1"


def test_a_pull_request_that_is_only_behind_is_not_said_to_change_the_suite_file(
    repo, remote, runner, token
):
    repo.with_change().git("checkout", "--quiet", "main")
    repo.commit({".benchfleet.yml": suite_file(measure={"threshold": "90%"})})
    event, head = open_pull(repo, remote)
    job = runner.run(event, token, sha=head)
    assert (job.code, "differs" in job.summary) == (0, False)


def test_a_second_workflow_says_so_if_the_first_left_no_report(repo, remote, runner, token):
    _, head = open_pull(repo.with_change(), remote)
    job = runner.run(remote.workflow_run("Benchmarks", "x", sha=head, event="pull_request"), token)
    assert (job.code, job.annotations[0][0]) == (0, "notice")


def test_with_a_coordinator_the_fleet_measures(repo, remote, runner, token, fleet):
    repo.with_change()
    remote.push("main", repo.git("rev-parse", "main"))
    head = repo.git("rev-parse", "change")
    event = remote.merge_group(head)
    inputs = {"coordinator": fleet.address, "repository": fleet.add(repo)}
    assert "`coordinator-token` is empty" in runner.run(event, token, sha=head, **inputs).summary

    job = runner.run(event, token, sha=head, coordinator_token=fleet.new_token("submit"), **inputs)
    assert job.code == 1
    assert fleet.client.run(job.outputs["run"]).head.sha == head
    assert (runner.artifacts / "benchfleet/index.html").exists()


@pytest.mark.parametrize(
    "name",
    [
        "pull_request.opened",
        "pull_request.opened-fork.derived",
        "merge_group.checks_requested",
        "push.normal.derived",
    ],
)
def test_githubs_own_payloads_are_measured(name, repo, remote, runner, token):
    folder = os.environ.get("BENCHFLEET_REFERENCE_DATA")
    if not folder:
        pytest.skip("needs BENCHFLEET_REFERENCE_DATA")
    payload = json.loads(Path(folder, "github/payloads", f"{name}.json").read_text())
    _, head = open_pull(repo.with_change(), remote)
    base = repo.git("rev-parse", "main")
    remote.push("master", base)
    # Only the commits and the number are ours.
    match payload:
        case {"pull_request": pull}:
            pull["number"], pull["head"]["sha"], pull["base"]["sha"] = 1, head, base
        case {"merge_group": group}:
            group["head_sha"], group["base_sha"] = head, base
        case _:
            payload["before"], payload["after"] = base, head

    job = runner.run(Event(name.partition(".")[0], payload), token, sha=head)
    assert (job.code, job.outputs["base"], job.outputs["regressed"]) == (1, base, "1")
    assert len(remote.comments(1)) == ("pull_request" in payload)


@pytest.mark.index
@pytest.mark.timeout(900)
@pytest.mark.wait_limit(600)
def test_it_installs_itself(repo, remote, token, github, tmp_path):
    event, head = open_pull(repo.with_change(), remote)
    job = FakeRunner(tmp_path, github, remote, installs=True).run(event, token, sha=head)
    assert (job.code, job.outputs["regressed"]) == (1, "1"), job.log
