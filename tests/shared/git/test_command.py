"""Running git: its limits, and telling a failure from an answer."""

import pytest

from benchfleet_shared.git.command import Git, GitError, SilentHostError, host_of
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.git.submodules import submodules_at
from tests.support.repos import Repo


def remove_object(repo, name):
    oid = repo.git("rev-parse", name)
    (repo.path / ".git/objects" / oid[:2] / oid[2:]).unlink()


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://name:pass@word@git.example:8443/a/b.git", "git.example:8443"),
        ("ssh://git@git.example/a/b", "git.example"),
        ("git@git.example:a/b.git", "git.example"),
        ("git.example:b.git", "git.example"),
        ("/srv/a:b", None),
        ("file:///srv/a", None),
    ],
)
def test_a_host_is_named_without_its_password(url, host):
    assert host_of(url) == host


def test_a_file_is_absent_only_if_its_commit_lacks_it(repo):
    commit, git = repo.commit({"here": "text", "folder/lost": "gone"}), Git(repo.path)
    assert [git.file(commit, each) for each in ("here", "absent", "folder")] == [
        b"text",
        None,
        None,
    ]
    remove_object(repo, "HEAD:folder/lost")
    with pytest.raises(GitError):
        git.file(commit, "folder/lost")
    remove_object(repo, "HEAD^{tree}")
    with pytest.raises(GitError):
        git.file(commit, "absent")


def test_commits_have_no_merge_base_only_if_git_could_read_their_history(repo):
    start, git = repo.commit(), Git(repo.path)
    middle, one = repo.commit({"a": "1"}), repo.commit({"a": "2"})
    repo.git("checkout", "--quiet", "--orphan", "other")
    assert git.ask("merge-base", one, repo.commit({"a": "3"})) is None
    remove_object(repo, middle)
    with pytest.raises(GitError, match=middle):
        git.ask("merge-base", one, start)


def test_what_people_mistype_names_no_commit_but_a_broken_repository_is_an_error(repo, tmp_path):
    commit = repo.commit({"a": "1"})
    for ref in ("nothing", "main@{upstream}", "main:a", "main:../a", "main~9", "--all"):
        assert Git(repo.path).commit(ref) is None
    with pytest.raises(GitError, match="not a git repository"):
        Git(tmp_path, {"GIT_DIR": str(tmp_path)}).commit(commit)


def test_input_and_output_of_any_size_pass_at_once(repo):
    commit = repo.commit()
    asked = f"{commit}\n".encode() * 20_000
    assert Git(repo.path).run("cat-file", "--batch-check", stdin=asked).count(b" commit ") == 20_000


def test_a_silent_host_is_given_up_by_name_and_not_tried_twice(repo, git_host, tmp_path):
    repo.commit()
    Mirror(git_host.url(repo), Git(tmp_path / "mirrors")).update()
    git_host.is_silent = True
    mirror = Mirror(git_host.url(repo), Git(tmp_path / "mirrors", silence_seconds=0.3))
    with pytest.raises(SilentHostError, match=f"^{git_host.address} sent nothing for"):
        mirror.update()
    assert len(git_host.ignored) <= 1
    assert mirror.git.commit("main")


def test_a_failed_transfer_gives_its_cause_and_not_its_progress(repo, git_host, tmp_path):
    repo.commit({"a": "1"})
    target = Repo(tmp_path / "target")
    target.commit({"b": "2"})
    url = git_host.url(repo)
    with pytest.raises(GitError, match="non-fast-forward"):
        Git(target.path).transfer(url, "fetch", "--progress", "-u", url, "main:main")


def test_a_large_file_that_arrives_in_silence_is_progress(tmp_path):
    """A stand-in for the fetch grows a pack, as git does, until its growth has been reported."""
    (tmp_path / "objects/pack").mkdir(parents=True)
    grow = "!until [ -e seen ]; do echo data >> objects/pack/tmp_pack_a; sleep 0.05; done"
    git = Git(tmp_path, on_progress=(tmp_path / "seen").write_text)
    git.transfer("git://host/a", "-c", f"alias.grow={grow}", "grow")
    assert (tmp_path / "seen").read_text().startswith("Receiving objects: ")


def test_a_parent_in_a_damaged_pack_is_not_taken_to_be_missing(repo):
    repo.commit({"a": "1"})
    repo.git("repack", "-a", "-d", "--quiet")
    head = repo.commit({"a": "2"})
    [index] = repo.path.glob(".git/objects/pack/*.idx")
    index.unlink()
    index.touch()
    with pytest.raises(GitError):
        Git(repo.path).commit(f"{head}^")


def test_submodules_that_git_cannot_read_are_not_taken_to_be_none(repo):
    commit = repo.commit({".gitmodules": "[not a section"})
    assert submodules_at(Git(repo.path), commit, "url") == []
    remove_object(repo, "HEAD:.gitmodules")
    with pytest.raises(GitError):
        submodules_at(Git(repo.path), commit, "url")
