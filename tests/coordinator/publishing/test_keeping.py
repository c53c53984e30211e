"""A publication loses no history, and leaves no dead link or stale chart."""

import posixpath
import re

import pytest

from benchfleet_coordinator.views.publications import site_address
from benchfleet_shared.suite.publications import PublishSection
from tests.coordinator.web.visiting import Visitor
from tests.support.containers import HAS_BUBBLEWRAP, image_with_git
from tests.support.repos import ONCE, suite_file

HISTORY = "".join(f"{n}\n" for n in range(100))
MERGE = """
cd "$BENCH_PUBLISHED"
test -z "$(git status --porcelain)"
{ git show HEAD:trend; git rev-list --count HEAD; git branch --show-current; } > trend
git -c user.name=a -c user.email=a@example.invalid commit --quiet --all --message=mine
"""
RESULTS = {"branch": "results", "site": False}


def with_results(repo, **suite):
    """`main` with this suite, and a branch `results` of two commits."""
    repo.git("checkout", "--quiet", "--orphan", "results")
    repo.commit({"trend": "0\n"})
    repo.commit({"trend": HISTORY})
    repo.git("switch", "--quiet", "--orphan", "main")
    repo.with_history(100, sides="head", measure=ONCE, **suite)
    return repo


def pages_from(repo, start):
    """Follows every link from a page of gh-pages, and returns the pages by their paths."""
    files = repo.git("ls-tree", "-r", "--name-only", "gh-pages").split()
    pages, waiting = {}, {start}
    while waiting:
        path = waiting.pop()
        pages[path] = repo.git("show", f"gh-pages:{path}")
        for link in re.findall(r'(?:href=|src=|srcset=|"url":)"([^"#:]+)"', pages[path]):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), link))
            assert target in files, f"{path} links to {link}"
            if target.endswith(".html") and target not in pages:
                waiting.add(target)
    return pages


@pytest.mark.parametrize("executor", ["sandbox", "container"])
def test_collect_reads_the_branchs_history_in_isolation(
    executor, new_fleet, repo, needs, request, tmp_path
):
    keys, env = {}, {}
    if executor == "container":
        podman = request.getfixturevalue("podman")
        keys["container"] = {"image": image_with_git(podman, tmp_path / "image"), "user": "4321"}
        env = podman.env
    else:
        needs(HAS_BUBBLEWRAP, "a bubblewrap that works")
    fleet = new_fleet()
    fleet.start_agent("box", f"--executor={executor}", env=env)
    with_results(repo, collect={"run": MERGE, **keys}, publish=RESULTS, **keys)
    run = fleet.published(fleet.submit(repo, head="main"))

    assert not run.collect.failure.message, run.collect.failure.output
    assert repo.git("show", "results:trend") == f"{HISTORY}2\nresults"
    assert repo.git("ls-tree", "-r", "--name-only", "results") == "trend"
    assert repo.git("rev-list", "--count", "results") == "3"


def test_a_script_that_drops_the_history_is_refused_unless_the_suite_allows_it(new_fleet, repo):
    fleet = new_fleet("--http-listen=127.0.0.1:0")
    fleet.start_agent("box")
    collect = 'echo new > "$BENCH_PUBLISHED/trend"'
    with_results(repo, collect=collect, publish=RESULTS | {"allow-shrink": "logs/*"})
    name = fleet.add(repo)
    run_id = fleet.submit(name, head="main")
    assert "warning: not published to branch results" in fleet.finished(run_id).stderr
    fleet.ctl("publish", run_id).refused(3, "so nothing was pushed")
    with Visitor(fleet) as visitor:
        page = visitor.signed_in(fleet.token).read(f"/runs/{run_id}")
        assert "succeeded not published" in visitor.read("/")
    assert "succeeded (not published)" in fleet.ctl("runs", "list").stdout
    assert "Not published. To branch results: pending. Publishing would delete 99" in page

    shown = " ".join(fleet.ctl("runs", "show", run_id).stdout.split())
    assert "succeeded, but not published" in shown
    assert re.search(r"delete 99 of the 100 lines of 'trend'.*`allow-shrink: true`", shown)
    assert repo.git("show", "results:trend") == HISTORY.strip()

    publish = RESULTS | {"allow-shrink": True}
    suite = suite_file(sides="head", measure=ONCE, collect=collect, publish=publish)
    repo.commit({".benchfleet.yml": suite})
    fleet.published(fleet.submit(name, head="main"))
    assert repo.git("show", "results:trend") == "new"


def test_the_site_stays_whole_through_branches_inputs_failures_and_its_removal(fleet, repo):
    repo.with_history(100, 150, measure=ONCE, inputs={"n": "1"}, publish={"branch": "gh-pages"})
    repo.commit(branch="fast/er")
    repo.git("checkout", "--quiet", "main")
    name = fleet.add(repo)

    def publish(head, **fields):
        return fleet.published(fleet.submit(name, head=head, **fields))

    feature = publish("fast/er")
    [shown] = fleet.finished(feature.id).json["publications"]
    assert (shown["target"], shown["state"]) == ("branch gh-pages", "published")
    assert shown["address"] in pages_from(repo, "bench/index.html")

    first = publish("main")
    assert "latency-dark.svg" in repo.git("ls-tree", "gh-pages:bench/bench")
    repo.commit({"broken": "yes"})
    failed = publish("main")
    assert "latency" not in repo.git("ls-tree", "gh-pages:bench/bench")

    repo.commit({"broken": ""})
    other = publish("main", inputs={"n": "2"})
    pages = pages_from(repo, "bench/index.html")
    assert ">fast/er<" in pages["bench/branches.html"]
    assert "bench with n=2" in pages["bench/index.html"]
    assert f"<code>{failed.id}" in re.sub(r"</?a\b[^>]*>", "", pages["bench/bench/index.html"])
    assert "Inputs</dt><dd>n=1" in pages["bench/bench/index.html"]

    repo.git("branch", "--quiet", "-D", "gh-pages")
    fleet.ctl("publish", other.id)
    pages = pages_from(repo, "bench/index.html")
    assert {f"bench/runs/{run.id}.html" for run in (first, failed, other)} <= set(pages)


def test_another_branchs_site_on_github_pages_has_a_url():
    nested = PublishSection(branch="gh-pages", path="bench/branches/fix")
    commits = "https://github.com/Acme/parser/commit/"
    url = "https://acme.github.io/parser/bench/branches/fix/index.html"
    assert site_address(nested, "fix", commits) == url
    assert site_address(PublishSection(branch="gh-pages"), "main", commits) == ""
