"""Finding base from a shallow checkout."""

import pytest

from benchctl.action.commits import Checkout
from benchctl.action.events import PullRequest, Push
from benchctl.local.repository import LocalRepository
from benchfleet_shared.errors import InputError
from tests.support.repos import Repo


@pytest.fixture
def checkout_of(repo, tmp_path):
    def clone(branch, *options):
        path = tmp_path / "checkout"
        repo.git(
            "clone", "--quiet", f"--branch={branch}", *options, f"file://{repo.path}", str(path)
        )
        return Repo(path), Checkout(LocalRepository.containing(path), "https://github.example", "")

    return clone


def commits(repo, count):
    return [repo.commit({"count": str(n)}) for n in range(count)]


def test_the_merge_base_is_the_best_one_even_where_a_worse_one_is_nearer(repo, checkout_of):
    """Both sides merged an old branch last, so shallow history first shows that as their base."""
    root = repo.commit()
    old = repo.commit({"old": ""}, branch="old")
    repo.git("checkout", "--quiet", "main")
    repo.git("merge", "--quiet", "--no-ff", "--no-edit", "old")
    best = repo.commit({"best": ""})
    tips = {}
    for branch in ("change", "main"):
        repo.git("checkout", "--quiet", "-B", branch, best)
        tip = [repo.commit({branch: str(n)}) for n in range(20)][-1]
        tips[branch] = repo.git(
            "commit-tree", "-p", tip, "-p", old, "-m", "merge", f"{tip}^{{tree}}"
        )
        repo.git("reset", "--quiet", "--hard", tips[branch])

    _, checkout = checkout_of("change", "--depth=1")
    found = checkout.commits_of(PullRequest(1, tips["change"], "main", root, False), "")
    assert (found.base.sha, found.base.ref) == (best, "merge base with main")


def test_a_long_history_is_not_fetched_for_a_short_branch(repo, checkout_of):
    root, *_, tip = commits(repo, 25)
    head = repo.commit(branch="change")
    clone, checkout = checkout_of("change", "--depth=1")
    assert checkout.commits_of(PullRequest(1, head, "main", root, False), "").base.sha == tip
    assert root not in clone.git("rev-list", "--all")


def test_a_pull_request_that_has_been_merged_is_not_compared_with_itself(repo, checkout_of):
    base, head, _ = commits(repo, 3)
    clone, checkout = checkout_of("main")
    assert checkout.commits_of(PullRequest(1, head, "main", base, False), "").base.sha == base
    assert clone.git("rev-parse", "--is-shallow-repository") == "false"


def test_a_force_push_or_a_vanished_commit_is_compared_with_the_parent(repo, checkout_of):
    parent, replaced = commits(repo, 2)
    repo.git("branch", "kept")
    repo.git("reset", "--quiet", "--hard", parent)
    head = repo.commit({"other": ""})
    _, checkout = checkout_of("main", "--depth=1")
    for before in ("f" * 40, replaced, None):
        assert checkout.commits_of(Push(head, before), "").base.sha == parent
    assert checkout.commits_of(Push(None, replaced), "") is None


def test_the_input_base_is_a_name_and_never_an_option_or_a_refspec(repo, checkout_of):
    first, head = commits(repo, 2)
    repo.git("tag", "--annotate", "--message=v1", "v1", first)
    _, checkout = checkout_of("main", "--depth=1")
    assert checkout.commits_of(Push(head), "v1").base.sha == first
    for name in ("--upload-pack=touch ran", "main:refs/heads/main", "HEAD~1"):
        with pytest.raises(InputError, match="not a branch, a tag or a full SHA"):
            checkout.commits_of(Push(head), name)
