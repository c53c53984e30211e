import contextlib
import functools
import shutil
import socket
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from benchfleet_coordinator.publishing import branch as publishing
from benchfleet_coordinator.publishing.branch import BranchChange, OutdatedError, push_files
from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.git.command import Git, token_environment

AUTHOR = "Zoë Bench <zoe@example.invalid>"
SIGNOFF = f"Signed-off-by: {AUTHOR}"


class Host:
    """A bare repository, and somebody else who pushes to its `results`."""

    def __init__(self, folder, repo):
        self.folder, self.repo = folder, repo
        self.path = folder / "host.git"
        repo.git("init", "--quiet", "--bare", "--template=", self.path)
        self.git = Git(self.path)

    def publish(self, files, *, url=None, branch="results", copies="copies", env=None, **keys):
        change = BranchChange(
            files, **{"message": "Publish", "author": AUTHOR, "signoff": False} | keys
        )
        git = Git(self.folder / copies, env or {})
        return push_files(git, url or str(self.path), branch, change)

    def failure(self, kind, files=None, **keys):
        before = self.git.text("for-each-ref")
        with pytest.raises(kind) as caught:
            self.publish(files or {"new": b"1"}, **keys)
        assert self.git.text("for-each-ref") == before
        assert "\n" not in str(caught.value)
        assert "s3cret" not in "".join(traceback.format_exception(caught.value, limit=0))
        return str(caught.value)

    def push(self, files, to="results"):
        commit = self.repo.commit(files)
        self.repo.git("push", "--force", self.path, f"HEAD:refs/heads/{to}")
        return commit

    def hook(self, name, script):
        path = self.path / "hooks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def lose_a_race_to(self, files):
        """Somebody else's commit lands while the next push is on its way."""
        commit = self.push(files, to="waiting")
        move = f"env -u GIT_QUARANTINE_PATH git update-ref refs/heads/results {commit}"
        self.hook("pre-receive", f'rm "$0"; {move}')
        return commit

    def paths(self):
        return set(self.git.records("ls-tree", "-r", "-z", "--name-only", "results"))

    def read(self, path):
        return self.git.run("cat-file", "blob", f"results:{path}")

    def history(self):
        return self.git.text("rev-list", "results").split()


@pytest.fixture
def host(tmp_path, repo, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return Host(tmp_path, repo)


@contextlib.contextmanager
def serving(folder, status=None):
    """Files over plain HTTP, or else `status` to everything."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            return self.send_error(status) if status else super().do_GET()

    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def settings(**values):
    env = {"GIT_CONFIG_COUNT": str(len(values))}
    for index, (key, value) in enumerate(values.items()):
        env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return env


def test_a_missing_branch_starts_as_an_orphan(host):
    host.push({"code": "x"}, to="main")
    assert host.publish({}) is None
    host.publish({"other": b"1"}, branch="other")
    commit = host.publish({"a/b.json": b"{}"})
    assert (host.history(), host.paths()) == ([commit], {"a/b.json"})
    people = host.git.text("log", "--format=%an <%ae>|%cn <%ce>", "results")
    assert people == f"{AUTHOR}|{AUTHOR}"


def test_other_files_and_all_modes_are_kept(host):
    host.repo.write({"run.sh": "old", "d/tool": "x", ".gitattributes": "* text eol=lf"})
    for name in ("run.sh", "d/tool"):
        (host.repo.path / name).chmod(0o755)
    (host.repo.path / "link").symlink_to("run.sh")
    first = host.push({})
    commit = host.publish({"run.sh": b"new", "d/new": b"a\r\n\0"})
    assert host.history() == [commit, first]
    changes = host.git.text("diff-tree", "-r", "--summary", first, commit)
    assert changes == " create mode 100644 d/new"
    assert (host.read("run.sh"), host.read("d/new")) == (b"new", b"a\r\n\0")


def test_a_repeated_call_adds_no_commit(host):
    first = host.push({"log": "1"})
    call = functools.partial(host.publish, {"log": b"12"}, derived=["log"], derived_from=first)
    commit = call()
    assert call() is None
    assert call(copies="elsewhere") is None
    assert host.history() == [commit, first]


def test_a_push_whose_answer_is_lost_is_recognised(host):
    host.hook("reference-transaction", '[ "$1" != committed ] || kill -9 $PPID')
    assert [host.publish({"a": b"1"})] == host.history()


def test_names_and_messages_are_only_data(host):
    names = ['"q" \\n', "--force", ":(glob)*", "$(id) ;", "ü/ x ", ".github/a", ".gitignore"]
    message = "# --amend\n\ndata 1\ndeleteall\ndone"
    host.publish(dict.fromkeys(names, b"\ndeleteall\n"), message=message)
    assert host.paths() == set(names)
    assert host.git.text("log", "--format=%B", "results") == f"{message}\n"
    assert host.publish(dict.fromkeys(names, b"\ndeleteall\n")) is None


@pytest.mark.parametrize(
    ("message", "added"),
    [("fix: x", f"\n\n{SIGNOFF}"), ("x\n\nRun: 7", f"\n{SIGNOFF}"), (f"x\n\n{SIGNOFF}", "")],
)
def test_signoff_is_a_trailer(host, message, added):
    host.publish({"a": b"1"}, message=message, signoff=True)
    assert host.git.text("log", "--format=%B", "results") == f"{message}{added}\n"


def test_many_files_take_no_more_processes(host):
    def processes(branch, count):
        trace = host.folder / f"{branch}.trace"
        files = {f"{n % 7}/{n}": b"%d" % n for n in range(count)}
        host.publish(files, branch=branch, copies=branch, env={"GIT_TRACE": str(trace)})
        return trace.read_text().count("built-in:")

    assert processes("many", 2000) <= processes("few", 1)


def test_only_the_tip_of_that_branch_is_fetched(host):
    old, tip, other = host.push({"a": "1"}), host.push({"a": "2"}), host.push({}, to="main")
    host.publish({"b": b"1"})
    [copy] = map(Git, (host.folder / "copies").glob("*.git"))
    assert [copy.commit(commit) for commit in (old, tip, other)] == [None, tip, None]


def test_a_host_without_shallow_fetches_works(host):
    host.push({"a": "1"})
    host.git.run("update-server-info")
    with serving(host.folder) as address:
        url = f"http://{address}/host.git"
        host.publish({"b": b"1"}, url=url, env=settings(**{f"url.{host.path}.pushInsteadOf": url}))
    assert host.paths() == {"a", "b"}


@pytest.mark.parametrize("damage", ["HEAD", "objects", "garbage", "lock", "file"])
def test_a_damaged_copy_is_replaced(host, damage):
    host.push({"a": "1"})
    host.publish({"b": b"1"})
    [copy] = (host.folder / "copies").glob("*.git")
    match damage:
        case "HEAD":
            (copy / "HEAD").unlink()
        case "objects":
            shutil.rmtree(copy / "objects")
        case "garbage":
            for path in copy.glob("objects/??/*"):
                path.unlink()
                path.write_text("garbage")
        case "lock":
            (copy / "shallow.lock").touch()
        case "file":
            shutil.rmtree(copy)
            copy.touch()
    host.publish({"c": b"1"})
    assert host.paths() == {"a", "b", "c"}


@pytest.mark.parametrize("exists", [True, False])
def test_a_lost_race_starts_again_from_their_tip(host, exists):
    if exists:
        host.push({"old": "1"})
    theirs = host.lose_a_race_to({"theirs": "1"})
    assert [host.publish({"ours": b"1"}), theirs] == host.history()[:2]
    assert host.paths() >= {"ours", "theirs"}


def test_a_branch_that_stays_locked_passes_by_itself(host, monkeypatch):
    monkeypatch.setattr(publishing, "_ATTEMPTS", 2)
    (host.path / "refs/heads/results.lock").touch()
    assert "kept pushing" in host.failure(UnavailableError)


@pytest.mark.parametrize("folders", [1, 12])
def test_twelve_callers_and_somebody_else_lose_nothing(host, folders):
    host.push({"theirs/0": "x"})
    start = threading.Barrier(13)

    def publish(n):
        start.wait()
        return host.publish({f"ours/{n}": b"x"}, copies=f"copies{n % folders}")

    with ThreadPoolExecutor(12) as pool:
        commits = pool.map(publish, range(12))
        start.wait()
        for n in (1, 2, 3):
            host.repo.commit({f"theirs/{n}": "x"})
            while Git(host.repo.path).text_or_none("push", host.path, "HEAD:results") is None:
                host.repo.git("pull", "--quiet", "--rebase", host.path, "results")
        assert set(commits) < set(host.history())
    assert host.paths() == {f"ours/{n}" for n in range(12)} | {f"theirs/{n}" for n in range(4)}
    assert len(host.history()) == 16


@pytest.mark.parametrize("protocol", ["0", "2"])
def test_derived_files_are_pushed_if_only_others_changed(host, protocol):
    """Protocol 0 does not give a commit by its hash."""
    first = host.push({"log": "1"})
    host.push({"other": "x"})
    env = settings(**{"protocol.version": protocol})
    host.publish({"log": b"12", "new": b""}, derived=["log", "new"], derived_from=first, env=env)
    assert host.read("log") == b"12"


@pytest.mark.parametrize("since", [{"log": "13"}, {"log": None}])
def test_derived_files_that_changed_are_outdated(host, since):
    first = host.push({"log": "1"})
    host.push(since)
    files = {"log": b"12", "chart": b"x"}
    assert "'log'" in host.failure(OutdatedError, files, derived=["log"], derived_from=first)


def test_derived_files_are_checked_again_after_a_lost_race(host):
    first = host.push({"log": "1"})
    theirs = host.lose_a_race_to({"log": "13"})
    with pytest.raises(OutdatedError):
        host.publish({"log": b"12"}, derived=["log"], derived_from=first)
    assert host.history()[0] == theirs


def test_files_derived_from_no_branch(host):
    host.push({"log": "1"})
    host.failure(OutdatedError, {"log": b"2"}, derived=["log"])
    assert host.publish({"new": b"2"}, derived=["new"])


def test_files_derived_from_a_commit_that_is_gone(host):
    keys = {"derived": ["log"], "derived_from": "1" * 40}
    host.failure(OutdatedError, {"log": b"12"}, **keys)
    host.push({"log": "13"})
    host.failure(OutdatedError, {"log": b"12"}, **keys)
    assert host.publish({"log": b"13", "chart": b"x"}, **keys)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ({"a": "1\n" * 99, "b": "x" * 9999}, {"a": b"1\n", "b": b"y" * 9999}, "98 of the 99 lines"),
        ({"a": "x" * 2000}, {"a": b"x"}, "1,999 of the 2,000 bytes of 'a'"),
        (
            {str(n): "1\n" * 5 for n in range(100)},
            {str(n): b"1\n" for n in range(100)},
            "400 of the 500 lines of '0' and 99 other files",
        ),
    ],
)
def test_guarded_files_keep_most_of_what_they_hold(host, old, new, words):
    host.push(old)
    assert words in host.failure(InputError, new, guarded=new)
    assert host.publish(new)


def test_guarded_files_may_be_replaced_and_short_ones_may_shrink(host):
    host.push({"latest": "1\n" * 999, "short": "1\n" * 9})
    files = {"latest": b"2\n" * 600, "short": b"", "new": b""}
    assert host.publish(files, guarded=files)


def test_obsolete_files_go_and_listings_see_what_a_rival_added(host):
    host.push({"old.svg": "1", "kept.svg": "1", "folder/a": "1"})
    host.lose_a_race_to({"theirs": "1"})
    host.publish(
        {"kept.svg": b"2"},
        obsolete=["old.svg", "kept.svg", "folder", "missing"],
        listings=lambda paths: {"list": b"%d" % ("theirs" in paths)},
    )
    assert (host.paths(), host.read("list")) == ({"kept.svg", "folder/a", "theirs", "list"}, b"1")


def test_bad_input_is_refused(host):
    for path in ["", "/a", "a/", "a//b", "./a", "a/../b", "a/.GiT/b", ".git.", "a\nb", "a\0"]:
        assert "relative path" in host.failure(InputError, {path: b""})
    for branch in ["", "-f", "a..b", "a:b", "a b", "a*", "a.lock", "HEAD", "refs/heads/a", "a\0"]:
        assert "name for a branch" in host.failure(InputError, branch=branch)
    for author in ["Zoe", "<a@b>", "A <a@b>\ndeleteall", "A <a@b> <c@d>"]:
        assert "Name <email>" in host.failure(InputError, author=author)
    for message in [" \n", "a\0"]:
        assert "message" in host.failure(InputError, message=message)
    assert "full hash" in host.failure(InputError, derived_from="--all")
    assert "below the file 'a'" in host.failure(InputError, {"a": b"", "a/b": b""})


def test_nothing_in_the_way_is_deleted(host):
    (host.repo.path / "link").symlink_to("folder")
    (host.repo.path / "module").mkdir()
    host.repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    host.push({"folder/file": "x"})
    for path, words in {
        "folder": "replace a folder",
        "module": "replace a submodule",
        "folder/file/a/b": "below the file 'folder/file'",
        "link/a": "below the link",
        "module/a": "below the submodule",
    }.items():
        assert words in host.failure(InputError, {path: b""})


def test_a_protected_branch_needs_a_person(host):
    host.hook("pre-receive", "echo; echo 'GH006: Protected branch update failed'; exit 1")
    assert "Protected branch" in host.failure(InputError)


def test_a_branch_below_another_needs_a_person(host):
    host.push({})
    assert "another branch" in host.failure(InputError, branch="results/gpu")


def test_a_missing_repository_needs_a_person(host):
    assert "check the URL" in host.failure(InputError, url=str(host.folder / "none"))


def test_a_host_that_fails_during_the_push_passes_by_itself(host):
    host.hook("pre-receive", "echo 'Internal Server Error'; exit 1")
    assert "try again later" in host.failure(UnavailableError)


@pytest.mark.parametrize("status", [401, 403, 404, 429, 503])
def test_http_failures_are_told_apart_and_show_no_credential(host, status):
    kind = UnavailableError if status in (429, 503) else InputError
    with serving(host.folder, status) as address:
        host.failure(kind, url=f"http://s3cret@{address}/host.git")
        url = f"http://{address}/host.git"
        host.failure(kind, url=url, env=token_environment(url, "s3cret"))


def test_a_host_that_is_away_passes_by_itself(host):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/host.git"
        assert "try again later" in host.failure(UnavailableError, url=url)
