"""Engines and bubblewrap as they behave on other machines, through scripts in their place."""

import contextlib
import os

import pytest

from benchfleet_agent.daemon.executor_support import detect_executors
from benchfleet_agent.errors import InterruptedAttemptError, JobFailedError
from benchfleet_agent.executors import engine, limits, sandbox
from benchfleet_agent.executors.container import ContainerExecutor
from benchfleet_agent.executors.contract import Command
from benchfleet_agent.executors.engine import ContainerEngine
from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import ExecutorKind
from tests.support.containers import IMAGE, stand_in

DOCKER = '[[ $1 != --version ]] || { echo "Docker version 26.1.5"; exit; }'


def start(found, folder, **options):
    dirs = SideDirs(folder / "head", folder / "given", isolated=True)
    dirs.make()
    dirs.checkout.mkdir(exist_ok=True)
    with contextlib.closing(ContainerExecutor(found, {dirs: IMAGE}, **options)) as executor:
        executor.start(Command("true", dirs, {}, network=False))


def options_of_a_container(folder, **options):
    calls = folder / "calls"
    script = f'{DOCKER}\n[[ $1 != run ]] || {{ printf "%s\\n" "$@" > {calls}; exit 125; }}'
    with pytest.raises(JobFailedError):
        start(ContainerEngine.find([stand_in(folder / "docker", script)], ""), folder, **options)
    return set(calls.read_text().splitlines())


def test_a_docker_without_a_daemon_is_not_offered_though_info_exits_with_0(tmp_path):
    script = f'{DOCKER}\necho "Cannot connect to the Docker daemon" >&2; [[ $1 == info ]]'
    docker = stand_in(tmp_path / "docker", script)
    with pytest.raises(InputError, match=r"docker does not work .*; start Docker's daemon"):
        detect_executors([ExecutorKind.CONTAINER], docker, "")


@pytest.mark.parametrize(("user", "named"), [("1234:5", True), ("0", False), ("onnx", False)])
def test_docker_gives_a_name_to_a_user_who_is_only_a_number(tmp_path, user, named):
    assert ("--env=USER=benchfleet" in options_of_a_container(tmp_path, user=user)) == named


def test_dockers_containers_get_the_agents_own_user_and_limits(tmp_path, monkeypatch):
    unit = tmp_path / "system.slice/agent.service"
    unit.mkdir(parents=True)
    (tmp_path / "cgroup").write_text("0::/system.slice/agent.service\n")
    for folder, memory, tasks in [(unit, "9000000", "64"), (unit.parent, "8000000", "max")]:
        (folder / "memory.max").write_text(memory)
        (folder / "pids.max").write_text(tasks)
    monkeypatch.setattr(limits, "OWN_CGROUP", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 998)
    expected = {"--memory=8000000", "--pids-limit=64", "--env=USER=benchfleet"}
    assert expected <= options_of_a_container(tmp_path)

    (tmp_path / "cgroup").write_text("0::/\n")
    assert limits.limit_options() == ()


def test_a_gpu_that_podman_cannot_resolve_names_the_flag_for_podman_4(
    tmp_path, podman, monkeypatch
):
    for name, value in podman.env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(JobFailedError, match=r"CDI devices.*no-additional-gids-for-device-nodes"):
        start(ContainerEngine.find(["podman"], ""), tmp_path, gpu_uuids=["GPU-absent"])


def test_a_silent_engine_is_the_machines_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "TIMEOUT_SECONDS", 0.1)
    silent = ContainerEngine(stand_in(tmp_path / "docker", "exec sleep 600"), False, False, "")
    with pytest.raises(InterruptedAttemptError, match=r"`docker run` gave no answer.*restart"):
        start(silent, tmp_path)


@pytest.mark.parametrize(
    ("said", "remedy"),
    [
        ("setting up uid map: Permission denied", "deploy/apparmor/bwrap"),
        ("loopback: Failed RTM_NEWADDR: Operation not permitted", "deploy/apparmor/bwrap"),
        ("No permissions to create new namespace", "user.max_user_namespaces"),
    ],
)
def test_the_agent_says_why_it_has_no_sandbox(tmp_path, monkeypatch, said, remedy):
    stand_in(tmp_path / "bwrap", f'echo "bwrap: {said}" >&2; exit 1')
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=f"{said}.*{remedy}"):
        detect_executors([ExecutorKind.SANDBOX], None, "")


def test_a_silent_bubblewrap_is_given_up(tmp_path, monkeypatch):
    stand_in(tmp_path / "bwrap", "exec /bin/sleep 600")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sandbox, "TIMEOUT_SECONDS", 0.1)
    assert "gave no answer" in str(sandbox.unavailable_reason())
