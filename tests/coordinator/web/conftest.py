import contextlib

import pytest

from tests.coordinator.web.visiting import Visitor
from tests.support.repos import ONCE, Repo


@pytest.fixture
def visit(fleet):
    """Makes a client of the shared fleet, or of another; with a role, it has signed in."""
    with contextlib.ExitStack() as stack:

        def new(role=None, to=fleet):
            visitor = stack.enter_context(Visitor(to))
            return visitor.signed_in(to.new_token(role, name=f"a {role}")) if role else visitor

        yield new


@pytest.fixture(scope="session")
def measured(fleet, tmp_path_factory):
    """A finished run of a private repository, in which every text of the user's is markup."""
    repo = Repo(tmp_path_factory.mktemp("measured")).with_change(
        base={"values": "<i>parse</i> 100\nrender 200\n"},
        head={"values": "<i>parse</i> 150\nrender 200\n"},
        build="echo '<i>built</i>'; echo '<script>alert(1)</script>' > '<i>a page?#.html'",
        artifacts=["*.html"],
        inputs={"note": "plain"},
    )
    repo.git("commit", "--quiet", "--amend", "--message=<i>subject</i>")
    repo.git("branch", "--move", "<i>branch</i>")
    return fleet.wait(fleet.submit(repo, head="<i>branch</i>", inputs={"note": '"><i>note</i>'}))


@pytest.fixture(scope="session")
def matrix(fleet, tmp_path_factory):
    """The second of two runs on main; its cell `b` failed, and had succeeded in the first."""
    repo = Repo(tmp_path_factory.mktemp("matrix")).with_change(
        build="echo cell $MATRIX_KIND; test ! -e broken-$MATRIX_KIND",
        sides="head",
        matrix={"kind": ["a", "b"]},
        measure=ONCE,
    )
    name = fleet.add(repo)
    fleet.wait(fleet.submit(name, head="main"))
    repo.git("checkout", "--quiet", "main")
    repo.commit({"broken-b": ""})
    return fleet.wait(fleet.submit(name, head="main"))
