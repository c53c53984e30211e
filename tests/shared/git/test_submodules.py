"""Submodules' URLs."""

import pytest

from benchfleet_shared.git.submodules import resolve_url


@pytest.mark.parametrize(
    ("parent", "resolved"),
    [
        ("https://host/org/app.git", "https://host/org/lib.git"),
        ("git@host:org/app.git", "git@host:org/lib.git"),
        ("/srv/git/app/", "/srv/git/lib.git"),
        ("file:///srv/app", "file:///srv/lib.git"),
    ],
)
def test_a_relative_submodule_url_is_read_against_its_parents(parent, resolved):
    assert resolve_url("../lib.git", parent) == resolved
