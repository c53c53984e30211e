"""The contract that all three executors keep, and what the isolating two add to it."""

import contextlib
import os
import select
import shutil
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.executors.container import ContainerExecutor
from benchfleet_agent.executors.container_launcher import read_usage
from benchfleet_agent.executors.contract import Command, Usage
from benchfleet_agent.executors.engine import ContainerEngine
from benchfleet_agent.executors.process import ProcessExecutor
from benchfleet_agent.executors.sandbox import SandboxExecutor, SandboxMounts
from benchfleet_agent.executors.side_dirs import SideDirs
from tests.support.containers import HAS_BUBBLEWRAP, IMAGE
from tests.support.programs import is_running, until

STUBBORN = """\
setsid bash -c 'trap "" TERM; touch ready; while :; do sleep 1; done' &
until [ -e ready ]; do sleep 0.02; done
"""
isolating = pytest.mark.parametrize("bench", ["sandbox", "container"], indirect=True)
contained = pytest.mark.parametrize("bench", ["container"], indirect=True)


@dataclass
class Ran:
    usage: Usage
    stdout: str
    stderr: str


class Bench:
    def __init__(self, kind, folder):
        self.kind = kind
        self.head, self.base = sides = [
            SideDirs(folder / side, folder / "given", isolated=kind != "process")
            for side in ("head", "base")
        ]
        for dirs in sides:
            dirs.make()
            dirs.checkout.mkdir()
        self.executor = None

    def open(self, mounts=(), secret=(), image=IMAGE, **options):
        if self.kind == "container":
            images, engine = (
                {self.head: image, self.base: image},
                ContainerEngine.find(["podman"], "test"),
            )
            self.executor = ContainerExecutor(engine, images, mounts=mounts, **options)
        elif self.kind == "sandbox":
            self.executor = SandboxExecutor(SandboxMounts(mounts, secret))
        else:
            self.executor = ProcessExecutor()

    def close(self):
        executor, self.executor = self.executor, None
        if executor:
            executor.close()

    def start(self, script, dirs=None, env=None, **options):
        if not self.executor:
            self.open()
        env = {"PATH": os.defpath} | (env or {})
        return self.executor.start(Command(script, dirs or self.head, env, **options))

    def finish(self, running):
        output = {running.stdout: b"", running.stderr: b""}
        usage = None
        while not usage:
            if running.done in select.select([running.done, *output], [], [])[0]:
                usage = running.finish()
            for pipe in output:
                with contextlib.suppress(BlockingIOError):
                    output[pipe] += os.read(pipe, 1 << 20)
        return Ran(usage, *(each.decode() for each in output.values()))

    def run(self, script, **options):
        return self.finish(self.start(script, **options))


@pytest.fixture(params=["process", "sandbox", "container"])
def bench(request, tmp_path, needs, monkeypatch):
    if request.param == "sandbox":
        needs(HAS_BUBBLEWRAP, "a bubblewrap that works")
    if request.param == "container":
        for name, value in request.getfixturevalue("podman").env.items():
            monkeypatch.setenv(name, value)
    with contextlib.closing(Bench(request.param, tmp_path / "work")) as bench:
        yield bench


def processes_of(running):
    return [each.pid for each in psutil.Process(running.parent_pid).children(recursive=True)]


def test_a_command_gets_its_folder_and_variables_and_gives_its_output(bench):
    text = "two\nlines, $HOME `x` 'é' \\ "
    ran = bench.run('printf %s "$TEXT"; echo oh >&2; echo kept > file; exit 3', env={"TEXT": text})
    assert (ran.usage.exit_code, ran.stdout, ran.stderr) == (3, text, "oh\n")
    made = bench.head.checkout / "file"
    assert (made.read_text(), made.stat().st_uid) == ("kept\n", os.geteuid())

    assert bench.run("cat file; echo ${TEXT-gone}").stdout == "kept\ngone\n"
    assert bench.run("echo 1; echo 2 >&2; echo 3", merge_output=True).stdout == "1\n2\n3\n"
    assert bench.run("false | true; echo never").stdout == ""
    assert bench.run("if then").usage.exit_code == 2
    assert bench.run("kill -9 $$").usage.exit_code in (-9, 137)
    assert bench.run("cat; seq 400000").stdout.split() == [str(n) for n in range(1, 400_001)]


def test_a_command_ignores_no_signal_that_its_agent_does(bench):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        ignored = int(bench.run("grep SigIgn /proc/self/status").stdout.split()[1], 16)
    finally:
        signal.signal(signal.SIGHUP, before)
    # Signals 32 and 33 are libc's own, which make leaves ignored and libc lets nobody reset.
    assert [each for each in signal.valid_signals() if ignored >> (each - 1) & 1] == []


@pytest.mark.parametrize("bench", ["process", "sandbox"], indirect=True)
def test_a_seed_chooses_a_commands_addresses(bench, needs):
    can_choose = subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0
    needs(can_choose, "leave to turn off address randomisation")

    def address(dirs, seed):
        return bench.run("grep -m1 libc /proc/self/maps", dirs=dirs, address_seed=seed).stdout

    assert address(bench.base, 1) == address(bench.head, 1) != address(bench.head, 2)
    assert len({address(bench.head, None) for _ in range(3)}) > 1


def test_the_whole_command_is_timed_and_nothing_of_ours(bench):
    (bench.head.checkout / "start.bash").write_text("echo sourced")
    ran = bench.run("sleep 0.1", env={"BASH_ENV": "start.bash"})
    assert (ran.stdout, ran.usage.wall_seconds >= 0.1) == ("sourced\n", True)
    assert (ran.usage.peak_memory_bytes or 0) < 10 << 20


@isolating
def test_a_slow_start_of_the_executor_is_not_counted(bench, tmp_path, monkeypatch):
    program, stamp = "bwrap" if bench.kind == "sandbox" else "podman", tmp_path / "stamp"
    delay = f"case $1 in run | --unshare-all) sleep 0.3; date +%s.%N > {stamp};; esac"
    (tmp_path / program).write_text(f'#!/bin/sh\n{delay}\nexec {shutil.which(program)} "$@"\n')
    (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert bench.run("true").usage.wall_seconds < time.time() - float(stamp.read_text())


def test_cpu_time_is_the_commands_own_and_its_childrens(bench):
    idle = bench.run("true").usage
    # Until it has had 30 clock ticks, so that the machine's speed does not matter.
    spin = "until read -ra stat </proc/$BASHPID/stat; ((stat[13] >= 30)); do :; done"
    busy = bench.run(f"({spin}); times")
    minutes, seconds = busy.stdout.split()[2].removesuffix("s").split("m")
    assert (
        busy.usage.cpu_seconds >= 0.9 * (60 * int(minutes) + float(seconds)) > 10 * idle.cpu_seconds
    )


def test_a_command_is_pinned_only_when_asked(bench):
    cpus = os.sched_getaffinity(0)
    ask = "grep Cpus_allowed: /proc/self/status"
    masks = [bench.run(ask, cpu=cpu).stdout.split()[1] for cpu in (max(cpus), None)]
    assert [int(each.replace(",", ""), 16) for each in masks] == [
        1 << max(cpus),
        sum(1 << cpu for cpu in cpus),
    ]


def test_two_rooms_run_at_once(bench):
    wait = "touch here; until [ -e go ]; do sleep 0.02; done; echo $WHO"
    sides = {"head": bench.head, "base": bench.base}
    started = [bench.start(wait, dirs, {"WHO": who}) for who, dirs in sides.items()]
    until(lambda: all((dirs.checkout / "here").exists() for dirs in sides.values()))
    for dirs in sides.values():
        (dirs.checkout / "go").touch()
    assert [bench.finish(each).stdout for each in started] == ["head\n", "base\n"]


def test_what_a_command_leaves_behind_is_stopped(bench, bystander):
    running = bench.start(f"{STUBBORN} until [ -e go ]; do sleep 0.02; done")
    until((bench.head.checkout / "ready").exists)
    pids = processes_of(running)
    (bench.head.checkout / "go").touch()
    assert bench.finish(running).usage.left_processes
    assert not any(map(is_running, pids))
    assert not bench.run("true").usage.left_processes
    assert bystander.poll() is None


def test_closing_sends_term_and_then_kills_a_child_that_ignores_it(bench, bystander):
    running = bench.start(f"trap 'touch cleaned; exit' TERM; {STUBBORN} touch waits; wait")
    until((bench.head.checkout / "waits").exists)
    pids = processes_of(running)
    bench.close()
    assert (bench.head.checkout / "cleaned").exists()
    assert pids
    assert not any(map(is_running, pids))
    assert bystander.poll() is None


@isolating
def test_a_command_sees_its_own_folders_and_what_it_is_granted(bench, tmp_path, bystander):
    granted, other = tmp_path / "datasets", tmp_path / "other"
    for folder in (granted, other, bench.base.checkout, bench.head.inputs):
        folder.mkdir(exist_ok=True)
        (folder / "file").write_text(folder.name)
    bench.open(mounts=[granted])

    def works(script):
        return bench.run(script).usage.exit_code == 0

    assert (
        bench.run(f"cat {granted}/file /bench/given/file; pwd").stdout
        == "datasetsgiven/bench/src\n"
    )
    assert bench.run("pwd", dirs=bench.base).stdout == "/bench/src\n"
    assert works("touch /bench/src/a /bench/scratch/a")
    for path in (other / "file", bench.base.checkout / "file", bench.head.root, __file__):
        assert not works(f"test -e {path}"), path
    for path in (granted / "file", "/bench/given/file", "/bench/control/gate.bash"):
        assert not works(f"echo >> {path}"), path
    assert not works("mv /bench/scratch /bench/moved")
    assert not works(f"test -e /proc/{bystander.pid}")
    assert bench.run("grep CapEff /proc/self/status").stdout.split()[1] == "0" * 16


@isolating
def test_the_network_is_gone_when_a_command_is_to_have_none(bench):
    def interfaces(network):
        listing = bench.run("cat /proc/net/dev", network=network).stdout
        return {line.split(":")[0].strip() for line in listing.splitlines() if ":" in line}

    with_network = interfaces(True)
    namespace = bench.run("readlink /proc/self/ns/net").stdout.strip()
    assert interfaces(False) == {"lo"}
    if bench.kind == "container":
        assert with_network == {"lo", "eth0"}
    else:
        assert namespace == str(Path("/proc/self/ns/net").readlink())


@pytest.mark.parametrize("bench", ["sandbox"], indirect=True)
def test_a_sandbox_hides_the_agents_files_even_inside_a_granted_folder(bench, tmp_path):
    for name in ("agent/credential", "config.toml", "shown"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    bench.open(mounts=[tmp_path], secret=[tmp_path / "agent", tmp_path / "config.toml"])
    ran = bench.run(f"cd {tmp_path}; cat shown agent/* config.toml")
    assert ran.stdout == "shown"
    for folder in ("/", "/usr", "/etc", tmp_path / "agent"):
        assert bench.run(f"touch {folder}/benchfleet-test").usage.exit_code, folder


@contained
def test_a_side_has_one_container_from_its_build_to_its_rounds(bench, podman):
    bench.run("echo installed > /bin/built")
    [container] = podman.containers()
    assert bench.run("cat /bin/built", network=False).stdout == "installed\n"
    assert podman.containers() == [container]
    assert bench.run("cat /bin/built", dirs=bench.base).usage.exit_code
    bench.close()
    assert not podman.containers()


@contained
def test_another_users_files_are_handed_back(bench):
    (bench.head.checkout / "source").touch()
    bench.open(user="1234:1234")
    assert bench.run("id -u; echo >> source; mkdir -m 700 out; touch out/a").stdout == "1234\n"
    bench.close()
    assert {path.stat().st_uid for path in bench.head.checkout.rglob("*")} == {os.geteuid()}


@contained
def test_an_image_without_bash_is_the_jobs_failure(bench, podman, tmp_path):
    (tmp_path / "Dockerfile").write_text("FROM scratch\nCOPY Dockerfile /\n")
    podman("build", "--tag=localhost/empty", tmp_path)
    bench.open(image="localhost/empty")
    with pytest.raises(JobFailedError, match="image has bash"):
        bench.run("true")
    assert not podman.containers()


def test_times_are_read_from_an_old_bash_and_in_any_locale():
    new = read_usage(b"0,120 0,100 0,010\n0 1 1700000000,000000 1700000000,125000\n", 0.01)
    old = read_usage(b"0.120 0.100 0.010\n3 0  \n", 0.01)
    assert (new.wall_seconds, new.left_processes) == (0.125, True)
    assert (old.wall_seconds, old.exit_code, old.cpu_seconds) == (0.12, 3, pytest.approx(0.1))


def test_gpus_are_passed_by_uuid_and_otherwise_not_at_all():
    podman, docker = (ContainerEngine("engine", each, False, "") for each in (True, False))
    assert podman.gpu_options(["GPU-a"]) == ["--device=nvidia.com/gpu=GPU-a"]
    assert docker.gpu_options(["GPU-a", "GPU-b"]) == ['--gpus="device=GPU-a,GPU-b"']
    assert docker.gpu_options([]) == ["--env=NVIDIA_VISIBLE_DEVICES=void"]


def test_a_side_opens_only_its_own_regular_files(tmp_path):
    dirs = SideDirs(tmp_path / "head", tmp_path / "given", isolated=True)
    dirs.make()
    (tmp_path / "credential").write_text("secret")
    (dirs.scratch / "link").symlink_to(tmp_path / "credential")
    (dirs.scratch / "up").symlink_to(tmp_path)
    subprocess.run(["mkfifo", dirs.scratch / "pipe"], check=True)
    for name in ("link", "up/credential", "pipe"):
        with pytest.raises(PermissionError):
            dirs.open(dirs.scratch / name)
        dirs.remove(dirs.scratch / name)
    assert (tmp_path / "credential").read_text() == "secret"
