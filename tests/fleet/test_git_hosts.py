"""Git hosts that are silent or slow, and mirrors that are damaged."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from benchfleet_shared.errors import UnavailableError
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.suite.load import load_suite_file
from benchfleet_shared.suite.planning import RunParameters, plan_jobs
from tests.support.containers import HAS_BUBBLEWRAP, image_with_git
from tests.support.git_host import GitHost
from tests.support.programs import is_running, until
from tests.support.repos import ONCE, Repo, suite_file

NIGHTLY = {"schedule": "0 3 * * *"}


def test_a_silent_host_is_given_up_by_name_by_the_coordinator_and_the_agent(
    new_fleet, repo, git_host
):
    fleet = new_fleet("--max-attempts=1", "--look-every=off")
    fleet.client.add_repository("r", git_host.url(repo.with_change(measure=ONCE)))
    run_id = fleet.submit("r")
    fleet.coordinator.close()
    fleet.restart_with("--git-timeout=1s")
    git_host.is_silent = True
    fleet.start_agent("box", "--git-timeout=1s")

    def submit(_number):
        try:
            return fleet.submit("r")
        except UnavailableError as error:
            return str(error)

    with ThreadPoolExecutor(30) as pool:
        errors = set(pool.map(submit, range(30)))
    assert all(f"{git_host.address} sent nothing for" in each for each in errors)
    assert len(git_host.ignored) < 15  # Those that waited together shared a fetch.
    fleet.finished(run_id).refused(3, f"{git_host.address} sent nothing", "--git-timeout")


def test_a_silent_host_holds_up_no_other_repositorys_schedule(new_fleet, repo, git_host, tmp_path):
    fleet = new_fleet("--git-timeout=1h")
    silent = Repo(tmp_path / "silent").with_change(triggers=NIGHTLY)
    fleet.client.add_repository("a-silent", git_host.url(silent))
    name = fleet.add(repo.with_change(triggers=NIGHTLY))
    until(lambda: len(fleet.sql("SELECT 1 FROM schedules")) == 2)
    git_host.is_silent = True
    fleet.make_schedules_due("a-silent", wake=False)
    fleet.client.add_repository(name, str(repo.path))  # Wakes the scanner.
    until(lambda: git_host.ignored)
    fleet.make_schedules_due(name)
    until(lambda: fleet.client.runs(repository=name))


def test_a_restarted_agent_stops_the_fetch_that_it_left_waiting(new_fleet, repo, git_host):
    fleet = new_fleet("--look-every=off")
    fleet.client.add_repository("r", git_host.url(repo.with_change(measure=ONCE)))
    fleet.submit("r")
    git_host.is_silent = True
    agent = fleet.start_agent("box", "--git-timeout=1h")
    until(lambda: git_host.ignored)
    [git] = [each for each in psutil.Process(agent.process.pid).children() if each.name() == "git"]
    agent.kill()
    git_host.is_silent = False
    fleet.start_agent("box")
    assert not is_running(git.pid)


def test_a_killed_coordinator_leaves_no_fetch_waiting(new_fleet, repo, git_host):
    fleet = new_fleet("--git-timeout=1h", "--look-every=off")
    git_host.is_silent = True
    with ThreadPoolExecutor(1) as pool:
        pool.submit(fleet.client.add_repository, "r", git_host.url(repo))
        until(lambda: git_host.ignored)
        children = psutil.Process(fleet.coordinator.process.pid).children(recursive=True)
        names = [each.name() for each in children]
        fleet.coordinator.kill()
    assert "git" in names
    until(lambda: not any(is_running(each.pid) for each in children))


def test_a_slow_clone_shows_its_progress_in_the_log(new_fleet, repo, tmp_path):
    slow, hook = tmp_path / "slow", tmp_path / "hook"
    hook.write_text(
        f'while [ -e {slow} ]; do printf "Counting objects: 1%%\\r" >&2; sleep 0.1; done; exec "$@"'
    )
    fleet = new_fleet("--look-every=off")
    with GitHost(tmp_path, packObjectsHook=f"sh {hook}") as host:
        fleet.client.add_repository("r", host.url(repo.with_change(measure=ONCE)))
        run_id = fleet.submit("r")
        slow.touch()
        fleet.start_agent("box")
        until(lambda: "==> remote: Counting objects: 1%" in fleet.log(run_id))
        slow.unlink()
        assert fleet.wait(run_id).jobs[0].comparison.rounds == 1


def test_a_suite_file_that_git_cannot_read_is_not_taken_to_be_missing(new_fleet, repo):
    fleet = new_fleet("--look-every=off")
    name = fleet.add(repo.with_change())
    oid = repo.git("rev-parse", "HEAD:.benchfleet.yml")
    [mirror] = (fleet.coordinator.data_dir / "mirrors").iterdir()
    (mirror / "objects" / oid[:2] / oid[2:]).unlink()
    assert fleet.submit(name)

    for git_dir in (mirror, repo.path / ".git"):
        (git_dir / "objects" / oid[:2] / oid[2:]).unlink()
    refused = fleet.ctl("submit", name, "--head=change")
    refused.refused(3, "cannot fetch")
    assert "has no .benchfleet.yml" not in refused.stderr


def test_a_renamed_default_branch_is_followed(new_fleet, repo, git_host):
    fleet = new_fleet("--look-every=off")
    repo.with_change().git("checkout", "--quiet", "main")
    fleet.client.add_repository("r", git_host.url(repo))
    repo.git("branch", "--move", "main", "trunk")
    assert fleet.client.submit("r", "change").base.ref == "trunk"


def test_a_commit_is_fetched_again_if_the_mirror_has_lost_it(new_fleet, repo, git_host):
    fleet = new_fleet()
    mirrors = fleet.start_agent("a").data_dir / "mirrors"
    suite = suite_file(run="git describe --tags", results=None, sides="head", measure=ONCE)
    repo.commit({".benchfleet.yml": suite})
    repo.git("tag", "v1")
    fleet.client.add_repository("r", git_host.url(repo))

    def attempts_at(tag):
        run = fleet.wait(fleet.submit("r", "main"))
        assert f"\n{tag}\n" in fleet.log(run.id)
        return len(run.jobs[0].attempts)

    assert attempts_at("v1") == attempts_at("v1") == 1
    files_pack = max(mirrors.glob("*/objects/pack/*.pack"), key=lambda e: e.stat().st_mtime_ns)
    for each in files_pack.parent.glob(f"{files_pack.stem}.*"):
        each.unlink()
    assert attempts_at("v1") == 2
    shutil.rmtree(mirrors)
    assert attempts_at("v1") == 1
    repo.commit()
    repo.git("tag", "v2")
    assert attempts_at("v2") == 1


@pytest.mark.parametrize(
    ("executor", "step", "script"),
    [
        ("process", "build", "git clone file://$PWD copy; git -C copy show HEAD~:data"),
        ("process", "build", "git clone . copy; git -C copy show HEAD~:data"),
        ("container", "run", 'echo "$(git show HEAD~:data 2>/dev/null)"'),
        ("sandbox", "run", 'echo "$(git show HEAD~:data 2>/dev/null)"'),
    ],
)
def test_a_script_that_reads_older_files_gets_them_at_the_second_attempt(
    new_fleet, repo, git_host, needs, request, tmp_path, executor, step, script
):
    needs(executor != "sandbox" or HAS_BUBBLEWRAP, "a bubblewrap that works")
    keys, env = {"run": "true", step: "bash -e script"}, {}
    if executor == "container":
        podman = request.getfixturevalue("podman")
        keys["container"] = {"image": image_with_git(podman, tmp_path / "image"), "user": "4321"}
        env = podman.env
    fleet = new_fleet("--max-attempts=1")
    for name in "ab":
        fleet.start_agent(name, f"--executor={executor}", env=env)
    suite = suite_file(**keys, results=None, sides="head", measure=ONCE)
    repo.commit({"data": "the older text"})
    repo.commit({"data": "the newer text", "script": script, ".benchfleet.yml": suite})
    fleet.client.add_repository("r", git_host.url(repo))

    for attempts in (2, 1, 1):  # Both agents' mirrors are whole from then on.
        run = fleet.wait(fleet.submit("r", "main"))
        [job] = run.jobs
        assert (job.comparison.rounds, len(job.attempts)) == (1, attempts)
        assert "the older text" in fleet.log(run.id)
        assert ("set `whole-history: true`" in fleet.log(run.id)) == (attempts == 2)


@pytest.mark.parametrize(
    ("suite", "expected"),
    [
        ({"build": "git describe > version"}, False),
        ({"build": "git worktree add old v1"}, True),
        ({"run": "asv continuous HEAD^ HEAD"}, True),
        ({"build": "git clone https://git.example/data", "whole_history": False}, False),
    ],
)
def test_the_whole_history_is_fetched_for_a_command_that_may_read_it(suite, expected):
    loaded = load_suite_file(suite_file(**suite).encode()).suites["bench"]
    parameters = RunParameters("bench", "url", "a" * 40, None, True, {}, MeasureOptions())
    assert plan_jobs(loaded, parameters)[0].plan.whole_history is expected
