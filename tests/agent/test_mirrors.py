"""What an agent fetches for a job, and the checkout that it makes of that."""

import os

import pytest

from benchfleet_agent.errors import InterruptedAttemptError
from benchfleet_agent.mirrors import Wanted, fetch
from benchfleet_agent.worker.workspace.checkout import check_out
from benchfleet_shared.git.command import Git
from benchfleet_shared.git.submodules import submodules_at
from tests.support.git_host import GitHost
from tests.support.repos import Repo


@pytest.fixture
def mirrors(tmp_path):
    return Git(tmp_path / "mirrors")


@pytest.fixture
def commits(repo):
    """Three versions of one file. The first has a tag."""
    first = repo.commit({"data": "first"})
    repo.git("tag", "--annotate", "--message=v1", "v1")
    return [first, repo.commit({"data": "second"}), repo.commit({"data": "third"})]


def contents(mirror):
    listing = mirror.git.text("cat-file", "--batch-all-objects", "--batch-check").splitlines()
    blobs = [line.split()[0] for line in listing if " blob " in line]
    return {mirror.git.text("cat-file", "blob", each) for each in blobs}


def checked_out(mirror, commit, mirrors):
    folder = mirrors.directory.with_name(f"checkout-{commit}")
    check_out(mirror, commit, folder, mirrors, None, None, f"{folder}.lacked")
    return Repo(folder)


def test_only_the_files_of_a_jobs_commits_are_fetched(repo, commits, git_host, mirrors):
    url = git_host.url(repo)
    assert contents(fetch(url, Wanted([commits[1]]), mirrors, whole=False)) == {"second"}
    repo.commit({"data": "fourth"})
    fork = repo.commit({"data": "a fork's"}, branch="change")
    repo.pull_request()
    assert contents(fetch(url, Wanted([fork]), mirrors, whole=False)) == {"second", "a fork's"}
    git_host.is_silent = True
    fetch(url, Wanted([fork, commits[1]]), mirrors, whole=False)
    assert not git_host.ignored


def test_a_checkout_has_the_history_and_the_usual_refs(repo, commits, git_host, mirrors):
    mirror = fetch(git_host.url(repo), Wanted([commits[2]]), mirrors, whole=False)
    checkout = checked_out(mirror, commits[2], mirrors)
    assert (checkout.path / "data").read_text() == "third"
    assert checkout.git("status", "--porcelain") == ""
    assert checkout.git("describe").startswith("v1-2-g")
    assert checkout.git("rev-parse", "HEAD", "origin", "main").split() == [commits[2]] * 3
    assert checkout.git("remote", "get-url", "origin") == git_host.url(repo)


def test_whole_mirrors_have_every_file_even_after_a_partial_one(repo, commits, git_host, mirrors):
    for whole in (False, True):
        mirror = fetch(git_host.url(repo), Wanted([commits[2]]), mirrors, whole=whole)
    assert contents(mirror) == {"first", "second", "third"}


def test_a_host_that_cannot_leave_files_out_sends_them_all(repo, commits, mirrors, tmp_path):
    with GitHost(tmp_path, allowFilter=False) as host:
        mirror = fetch(host.url(repo), Wanted([commits[1]]), mirrors, whole=False)
    assert (checked_out(mirror, commits[1], mirrors).path / "data").read_text() == "second"


def test_so_does_one_that_sends_no_file_by_its_id(repo, commits, tmp_path):
    old_protocol = {"COUNT": "1", "KEY_0": "protocol.version", "VALUE_0": "0"}
    mirrors = Git(tmp_path / "mirrors", {f"GIT_CONFIG_{k}": v for k, v in old_protocol.items()})
    with GitHost(tmp_path, allowAnySHA1InWant=False) as host:
        mirror = fetch(host.url(repo), Wanted([commits[1]]), mirrors, whole=False)
    assert contents(mirror) == {"first", "second", "third"}


def test_the_publishing_branch_comes_with_its_history(repo, commits, git_host, mirrors):
    repo.git("checkout", "--quiet", "--orphan", "pages")
    for text in ("old page", "new page"):
        repo.commit({"data": text})
    mirror = fetch(git_host.url(repo), Wanted([commits[2]], "pages"), mirrors, whole=False)
    assert contents(mirror) == {"third", "old page", "new page"}


def test_an_untrusted_job_can_read_the_default_branchs_submodules(repo, commits, git_host, mirrors):
    repo.write({".gitmodules": '[submodule "a"]\npath = a\nurl = ../a\n'})
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{commits[0]},a")
    repo.git("add", ".gitmodules")
    repo.git("commit", "--quiet", "--message=submodule")
    wanted = Wanted([commits[0]], default_submodules=True)
    mirror = fetch(git_host.url(repo), wanted, mirrors, whole=False)
    assert [each.path for each in submodules_at(mirror.git, "HEAD", mirror.url)] == ["a"]


def test_a_mirror_whose_packs_were_emptied_costs_only_one_attempt(repo, commits, git_host, mirrors):
    mirror = fetch(git_host.url(repo), Wanted([commits[1]]), mirrors, whole=False)
    for pack in mirror.path.glob("objects/pack/*.pack"):
        os.truncate(pack, 0)
    with pytest.raises(InterruptedAttemptError, match="cannot check out"):
        check_out(
            mirror, commits[1], mirrors.directory.with_name("failed"), mirrors, None, None, ""
        )
    fetch(mirror.url, Wanted([commits[1]]), mirrors, whole=False)
    assert (checked_out(mirror, commits[1], mirrors).path / "data").read_text() == "second"


def test_many_fetches_leave_few_packs_and_lose_nothing(repo, git_host, mirrors, monkeypatch):
    monkeypatch.setattr("benchfleet_shared.git.mirror._MAX_PACKS", 3)
    for number in range(5):
        commit = repo.commit({"data": str(number)})
        mirror = fetch(git_host.url(repo), Wanted([commit]), mirrors, whole=False)
    assert len(list(mirror.path.glob("objects/pack/*.pack"))) <= 4
    assert (mirror.is_partial, contents(mirror)) == (True, set("01234"))


def test_a_repository_with_sha256_names_is_checked_out(tmp_path, mirrors):
    Git(tmp_path).run("init", "--quiet", "--object-format=sha256", 'a "quoted" name')
    repo = Repo(tmp_path / 'a "quoted" name')
    commit = repo.commit({"data": "text"})
    mirror = fetch(str(repo.path), Wanted([commit]), mirrors, whole=False)
    checkout = checked_out(mirror, commit, mirrors)
    assert checkout.git("rev-parse", "HEAD") == commit
    assert checkout.git("remote", "get-url", "origin") == str(repo.path)


@pytest.mark.parametrize("env", [{}, {"GIT_PROTOCOL_FROM_USER": "0"}], ids=["alone", "in foreach"])
def test_asking_for_an_older_file_leaves_a_mark_and_waits_for_no_host(
    repo, git_host, tmp_path, env
):
    # As git-lfs does, the filter adds a section to the checkout's settings.
    settings = tmp_path / "gitconfig"
    settings.write_text('[filter "big"]\nsmudge = "git config lfs.version 0; cat"\n')
    repo.commit({".gitattributes": "data filter=big\n", "data": "first"})
    repo.commit({"data": "second"})
    commit = repo.commit({"data": "third"})
    mirrors = Git(tmp_path / "mirrors", {"GIT_CONFIG_GLOBAL": str(settings)})
    mirror = fetch(git_host.url(repo), Wanted([commit]), mirrors, whole=False)
    checkout = checked_out(mirror, commit, mirrors)
    mark = checkout.path.with_suffix(".lacked")

    newer = repo.commit({"notes": "new"})
    checkout.git("fetch", "--all")
    assert (checkout.git("rev-parse", "origin/main"), mark.exists()) == (newer, False)

    git_host.is_silent = True
    assert Git(checkout.path, env).text_or_none("show", "HEAD~:data") is None
    assert (mark.exists(), git_host.ignored) == (True, [])
