import pytest

from tests.support.actions import FakeRunner
from tests.support.github import FakeGitHub


@pytest.fixture
def github():
    with FakeGitHub() as github:
        yield github


@pytest.fixture
def remote(github, repo, tmp_path):
    return github.add_repository("acme/parser", tmp_path / "remote.git", True, source=repo.path)


@pytest.fixture
def runner(tmp_path, github, remote):
    return FakeRunner(tmp_path, github, remote)


@pytest.fixture
def token(github):
    return github.accounts.issue_to_workflow().secret
