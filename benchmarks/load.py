"""Latency, jobs a second and log throughput, beside Buildbot in the same run.

python -m benchmarks.load [CASE ...] [--alone]

Both run the same commands. benchfleet also fetches, checks out, and judges one round of head.
"""

import argparse
import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

import yaml

from benchfleet_shared.git.command import OWN_IDENTITY
from benchmarks.buildbot import Buildbot
from benchmarks.overhead import compile_programs
from tests.support.programs import Fleet, until
from tests.support.repos import ONCE, Repo

CASES = ("jobs", "start", "log", "memory")
AGENTS, JOBS, TRIALS = 4, 100, 5
IDLE_SECONDS = 60
LOG_MEGABYTES = 20
LINE = "x" * 99


class Benchfleet(contextlib.ExitStack):
    def __init__(self, folder: Path, commands: dict[str, str]) -> None:
        super().__init__()
        suites = {
            name: {"run": run, "sides": "head", "measure": dict(ONCE)}
            for name, run in commands.items()
        }
        repo = Repo(folder / "repo")
        repo.commit({".benchfleet.yml": yaml.safe_dump({"suites": suites})})
        self.fleet = self.enter_context(Fleet(folder, "--log-limit=4GiB"))
        self.agents = [self.fleet.start_agent(f"a{n}", "--share-machine") for n in range(AGENTS)]
        self._name = self.fleet.add(repo)

    def submit(self, suite: str) -> str:
        return self.fleet.submit(self._name, head="main", suite=suite)

    def wait(self, run_id: str) -> None:
        assert self.fleet.wait(run_id).jobs[0].comparison.rounds

    def read_log(self, run_id: str) -> int:
        """Returns its size, once all of it is stored and read."""
        self.wait(run_id)
        return sum(len(chunk.data) for chunk in self.fleet.client.log(run_id, follow=False))


class Bench:
    def __init__(self, folder: Path) -> None:
        self._clock, self._go, self._size = (folder / name for name in ("clock", "go", "size"))
        stamp = f"echo $EPOCHREALTIME >> {self._clock}"
        self.commands = {
            "trivial": f"{stamp}; until [ -e {self._go} ]; do sleep 0.01; done",
            "chatty": f"{stamp}; head -c $(< {self._size}) < <(yes {LINE})",
        }
        self._go.touch()

    def start_seconds(self, system) -> float:
        self._clock.write_text("")
        submitted = time.time()
        job = system.submit("trivial")
        time.sleep(1)  # Asking whether it has ended would slow its start.
        system.wait(job)
        return self._stamps()[0] - submitted

    def jobs_a_second(self, system) -> float:
        """The first few hold every agent until all are queued."""
        self._go.unlink()
        self._clock.write_text("")
        jobs = [system.submit("trivial") for _ in range(JOBS + AGENTS)]
        until(lambda: len(self._stamps()) == AGENTS)
        started = time.time()
        self._go.touch()
        while len(self._stamps()) < len(jobs):
            time.sleep(0.2)
        for job in jobs[-AGENTS:]:
            system.wait(job)
        return JOBS / (max(self._stamps()) - started)

    def log_bytes_a_second(self, system, megabytes: int) -> float:
        self._size.write_text(str(megabytes * 10**6))
        self._clock.write_text("")
        assert system.read_log(system.submit("chatty")) >= megabytes * 10**6
        return megabytes * 10**6 / (time.time() - self._stamps()[0])

    def _stamps(self) -> list[float]:
        return [float(line) for line in self._clock.read_text().split()]


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def show(title: str, unit: str, trials: list[list[float]]) -> None:
    """Each trial has benchfleet's figure, and then Buildbot's."""
    columns = list(zip(*trials, strict=True))
    own, *other = map(statistics.median, columns)
    rival = f"Buildbot {other[0]:7.1f}   ratio {own / other[0]:.2f}" if other else ""
    ranges = ", ".join(f"{min(each):.1f} to {max(each):.1f}" for each in columns)
    print(f"{title:32}{own:7.1f} {unit:5}{rival}   ({ranges})", flush=True)


def measure(bench: Bench, systems: list, cases: list[str]) -> None:
    """The systems take turns, so that both meet the same machine."""

    def trials(count: int, figure, pause: float = 0) -> list[list[float]]:
        found = []
        for _ in range(count):
            time.sleep(pause)
            found.append([figure(system) for system in systems])
        return found

    def start_ms(system) -> float:
        return bench.start_seconds(system) * 1e3

    trials(AGENTS, start_ms)  # Each agent's first job also clones.
    if "jobs" in cases:
        show("trivial jobs", "/s", trials(TRIALS, bench.jobs_a_second))
    if "start" in cases:
        show("submit to start, after a job", "ms", trials(TRIALS, start_ms))
        show("  after an idle minute", "ms", trials(TRIALS, start_ms, IDLE_SECONDS))
    if "log" in cases:
        speeds = trials(TRIALS, lambda each: bench.log_bytes_a_second(each, LOG_MEGABYTES) / 1e6)
        show(f"a log of {LOG_MEGABYTES} MB", "MB/s", speeds)
    if "memory" in cases:
        daemons = [systems[0].fleet.coordinator, *systems[0].agents]
        for megabytes in (200, 2000):
            bench.log_bytes_a_second(systems[0], megabytes)
            coordinator, *agents = (peak_megabytes(each.process.pid) for each in daemons)
            peaks = f"coordinator {coordinator:.0f} MB, agent {max(agents):.0f} MB"
            print(f"peak after {megabytes:,} MB of log: {peaks}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--alone", action="store_true", help="without Buildbot")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"no case is named {unknown.pop()}; choose from {', '.join(CASES)}")
    compile_programs()
    os.environ.update(OWN_IDENTITY)
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        bench = Bench(Path(name))
        systems = [stack.enter_context(Benchfleet(Path(name, "ours"), bench.commands))]
        if not arguments.alone:
            buildbot = Buildbot(Path(name, "theirs"), AGENTS, bench.commands)
            systems.append(stack.enter_context(buildbot))
        measure(bench, systems, arguments.cases or list(CASES))


if __name__ == "__main__":
    main()
