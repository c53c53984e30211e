"""Pulls and builds with a real Podman, which reaches nothing beyond loopback."""

import os
import socket
import subprocess
from types import SimpleNamespace

import pytest

from benchfleet_agent.errors import InterruptedAttemptError, JobFailedError
from benchfleet_agent.executors.engine import ContainerEngine
from benchfleet_agent.worker.workspace import engine_progress
from benchfleet_agent.worker.workspace.images import Images
from benchfleet_shared.model.samples import Side
from tests.agent.worker.measuring.jobs import Job, plan_of
from tests.support.containers import IMAGE

NO_DOCKER_HUB = '[[registry]]\nlocation = "docker.io"\nblocked = true\n'


@pytest.fixture
def provide(podman, tmp_path, monkeypatch):
    for name, value in podman.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CONTAINERS_REGISTRIES_CONF", str(tmp_path / "registries.conf"))

    def provide(container, dockerfile="", registries=NO_DOCKER_HUB):
        (tmp_path / "registries.conf").write_text(registries)
        plan = plan_of(container=container)
        with Job(tmp_path, plan, harness=dict) as job:
            head = job.write({"Dockerfile": dockerfile}).runner.checkouts[Side.HEAD]
            Images(ContainerEngine.find(["podman"], "test"), plan, job.reporter).provide(head, head)

    return provide


@pytest.mark.parametrize("container", ["nvidia/cuda:12", {"dockerfile": "Dockerfile"}])
def test_a_short_name_is_looked_for_on_docker_hub_under_the_machines_rules(provide, container):
    with pytest.raises(JobFailedError) as failure:
        provide(container, "FROM nvidia/cuda:12\n")
    assert "docker.io/nvidia/cuda:12" in failure.value.output
    assert "blocked" in failure.value.output


def test_a_machines_own_search_list_wins(provide):
    with pytest.raises(JobFailedError) as failure:
        provide("nvidia/cuda:12", registries=f"unqualified-search-registries = []\n{NO_DOCKER_HUB}")
    assert "did not resolve to an alias" in failure.value.output


def test_a_pull_from_a_silent_registry_is_given_up(provide, monkeypatch):
    monkeypatch.setattr(engine_progress, "STALL_SECONDS", 0.3)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(InterruptedAttemptError, match=r"pulling .* made no progress"),
    ):
        provide(f"127.0.0.1:{silent.getsockname()[1]}/image")


def test_a_build_that_only_waits_is_given_up(provide, tmp_path, monkeypatch):
    monkeypatch.setattr(engine_progress, "STALL_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        waits = f"FROM {IMAGE}\nADD http://127.0.0.1:{silent.getsockname()[1]}/file /\n"
        with pytest.raises(JobFailedError, match="building Dockerfile made no progress"):
            provide({"dockerfile": "Dockerfile"}, waits)


def test_a_silent_download_is_progress(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(engine_progress, "time", clock)
    progress = engine_progress.EngineProgress(works_in_daemon=False)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as cat:
        for _ in range(3):
            cat.stdin.write(bytes(1000))
            cat.stdout.read(1000)
            clock.now += engine_progress.STALL_SECONDS
            progress.poll([os.getpid()])
