import os
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchfleet_coordinator.publishing import hub as publishing
from benchfleet_coordinator.publishing.readme import with_section
from benchfleet_shared.errors import InputError, UnavailableError
from tests.support.hub import FakeHub, RefusalError

# The client's own way of sending a large file.
pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=:DeprecationWarning")

CHARTS = {"media/light.svg": b"<svg/>", "media/a chart.png": b"\x89PNG\0", "media/b.png": b"\0"}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith(("HF_", "HUGGING")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with FakeHub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        yield hub


@pytest.fixture
def model(hub):
    return hub.add_repository("acme/fast", "model", {"README.md": "# Fast\n"})


def upload(hub, **changes):
    arguments = {"repo_id": "acme/fast", "repo_type": "model", "token": hub.token, "files": CHARTS}
    return publishing.upload(**arguments | {"section": "2x", "message": "Update"} | changes)


def failure(kind, hub, **changes):
    with pytest.raises(kind) as caught:
        upload(hub, **changes)
    assert hub.token not in "".join(traceback.format_exception(caught.value))
    assert "\n" not in str(caught.value)
    return str(caught.value)


def refuse(*answer):
    def action():
        raise RefusalError(*answer)

    return action


@pytest.mark.parametrize("repo_type", publishing.REPO_TYPES)
def test_one_commit_holds_the_files_and_the_readme(hub, repo_type):
    readme = "---\r\nlicense: mit\r\n---\r\n# Schnell ⚡\r\n"
    repository = hub.add_repository("acme/fast", repo_type, {"README.md": readme, "other": "kept"})
    oid = upload(hub, repo_type=repo_type, message="Update\n\nBecause.\n")
    _, commit = repository.commits
    assert (commit.oid, commit.message) == (oid, "Update\n\nBecause.")
    updated = with_section(readme, "2x").encode()
    assert repository.files == CHARTS | {"README.md": updated, "other": b"kept"}

    assert upload(hub, repo_type=repo_type) is None
    assert upload(hub, repo_type=repo_type, section="3x") == repository.commits[2].oid
    assert repository.commits[2].written == ["README.md"]
    assert repository.files["README.md"] == updated.replace(b"2x", b"3x")


def test_a_missing_readme_is_created(hub):
    repository = hub.add_repository("acme/fast")
    upload(hub, files={})
    assert repository.files == {"README.md": with_section("", "2x").encode()}
    assert upload(hub, files={}) is None


def test_a_given_endpoint_wins_over_the_variable(hub):
    with FakeHub() as other:
        other.add_repository("acme/fast")
        assert upload(other, endpoint=f"{other.url}/")
    assert not hub.requests


@pytest.mark.parametrize("route", ["resolve", "preupload", "commit"])
def test_an_edit_made_meanwhile_is_kept(hub, model, route):
    hub.before(route, lambda: model.commit({"README.md": "# Edited\n"}))
    assert upload(hub) == model.commits[2].oid
    assert model.files["README.md"].decode() == with_section("# Edited\n", "2x")


def test_somebody_elses_commit_is_not_taken_for_ours(hub, model):
    upload(hub)
    hub.before("preupload", lambda: model.commit({"other": "new"}))
    assert upload(hub) is None


def test_callers_at_once_lose_nothing(hub, model):
    with ThreadPoolExecutor(6) as pool:
        commits = set(pool.map(lambda name: upload(hub, files={name: b"x"}), "abcdef"))
    assert len(commits) == 6
    assert set(model.files) == {*"abcdef", "README.md"}


def test_losing_every_race_passes_by_itself(hub, model, monkeypatch):
    monkeypatch.setattr(publishing, "_ATTEMPTS", 2)
    hub.before("commit", refuse(409, "Another commit operation is in progress"))
    hub.before("commit", lambda: model.commit({}))
    assert "kept committing" in failure(UnavailableError, hub)


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("route", ["info", "resolve", "preupload", "store", "validate", "commit"])
def test_a_busy_hub_passes_by_itself(hub, model, route, status):
    hub.before(route, refuse(status, "Not now"))
    assert "try again later" in failure(UnavailableError, hub)
    assert len(model.commits) == 1


def test_an_outage_passes_by_itself(hub, model):
    hub.down = True
    assert "503" in failure(UnavailableError, hub)
    hub.down = False
    assert upload(hub)


def test_a_silent_hub_is_given_up_on(hub, model, monkeypatch):
    monkeypatch.setattr(publishing, "_TIMEOUT_SECONDS", 0.05)
    given_up = threading.Event()
    hub.before("info", given_up.wait)
    try:
        assert "timed out" in failure(UnavailableError, hub)
    finally:
        given_up.set()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"repo_id": "acme/other"}, "create it"),
        ({"repo_type": "kernel"}, "create it"),
        ({"repo_type": "space"}, "model, dataset, kernel"),
        ({"repo_id": "a/b/c"}, "Repo id"),
        ({"token": "hf_wrong"}, "use a token"),
        ({"token": ""}, "set it again"),
        ({"token": "hf_x\n"}, "set it again"),
        ({"files": {"../x": b""}}, "../x"),
        ({"files": {"./README.md": b""}}, "another path"),
        ({"message": " "}, "empty"),
        ({"endpoint": "127.0.0.1"}, "HF_ENDPOINT"),
    ],
)
def test_bad_arguments_need_a_person(hub, model, changes, words):
    assert words in failure(InputError, hub, **changes)
    assert len(model.commits) == 1


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"README.md": b"\xff"}, "UTF-8"),
        ({"README.md": "---\na: [\n---\n"}, "Invalid metadata"),
        ({".gitignore": "*.svg"}, "excludes 'media/light.svg'"),
    ],
)
def test_some_repositories_need_a_person(hub, files, words):
    repository = hub.add_repository("acme/fast", files=files)
    assert words in failure(InputError, hub)
    assert len(repository.commits) == 1


def test_a_token_that_only_reads_needs_a_person(hub, model):
    model.writable = False
    assert "may write" in failure(InputError, hub)


def test_a_token_that_the_hub_repeats_is_hidden(hub, model):
    hub.before("commit", refuse(400, f"Bad {hub.token}"))
    assert "Bad ***" in failure(InputError, hub)


def test_without_the_client_the_extra_is_named(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert "`hub` extra" in failure(InputError, hub)


def test_the_users_home_and_terminal_are_left_alone(hub, model, tmp_path):
    """In a new process, since the client reads its settings when it is imported."""
    script = f"""
import sys
from benchfleet_coordinator.publishing.hub import upload

def watch(event, arguments):
    if event in ("open", "os.mkdir") and str(arguments[0]).startswith({str(tmp_path)!r}):
        print(event, arguments[0])

sys.addaudithook(watch)
for _ in range(2):
    upload("acme/fast", "model", {hub.token!r}, {CHARTS!r}, "2x", "Update")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert len(model.commits) == 2
    assert not list(tmp_path.iterdir())


def test_charts_that_the_run_lacks_are_removed(hub, model):
    upload(hub)
    model.commit({"media/old.svg": "<svg/>", "media/theirs.svg": "<svg/>"})
    assert upload(hub, obsolete=["media/old.svg", "media/never.svg", *CHARTS])
    assert set(model.files) == {"README.md", "media/theirs.svg", *CHARTS}
