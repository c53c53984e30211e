"""A fake GitHub Enterprise Server on loopback: its REST API, git and webhooks."""

from tests.support.github.fake import FakeGitHub
from tests.support.github.records import Event
from tests.support.github.repository import FakeRepository

__all__ = ["Event", "FakeGitHub", "FakeRepository"]
