"""Latency, jobs a second and log throughput, beside Buildbot in the same run.

python -m benchmarks.load [--alone]

Both run the same commands. benchfleet also fetches, checks out, and judges one round of head.
"""

import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchfleet_agent.daemon.fork_server import LINGER_SECONDS
from benchfleet_shared.git.command import OWN_IDENTITY
from benchmarks.buildbot import Buildbot
from benchmarks.overhead import compile_programs
from tests.support.programs import Fleet, until
from tests.support.repos import ONCE, Repo

AGENTS, STARTS, JOBS, TRIALS = 4, 15, 100, 3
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
        return sum(len(chunk.data) for chunk in self.fleet.client.log(run_id, follow=True))


class Bench:
    def __init__(self, folder: Path) -> None:
        self._clock, self._go, self._size = (folder / name for name in ("clock", "go", "size"))
        stamp = f"echo $EPOCHREALTIME >> {self._clock}"
        self.commands = {
            "trivial": f"{stamp}; until [ -e {self._go} ]; do sleep 0.01; done",
            "chatty": f"{stamp}; head -c $(< {self._size}) < <(yes {LINE})",
        }
        self._go.touch()

    def start_seconds(self, system, count: int = STARTS, pause: float = 0.3) -> float:
        waits = []
        for _ in range(count):
            time.sleep(pause)
            self._clock.write_text("")
            submitted = time.time()
            job = system.submit("trivial")
            waits.append(until(self._stamps)[0] - submitted)
            system.wait(job)
        return statistics.median(waits)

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


def main() -> None:
    compile_programs()
    os.environ.update(OWN_IDENTITY)
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        bench = Bench(Path(name))
        ours = stack.enter_context(Benchfleet(Path(name, "ours"), bench.commands))
        systems = [ours]
        if "--alone" not in sys.argv:
            systems.append(
                stack.enter_context(Buildbot(Path(name, "theirs"), AGENTS, bench.commands))
            )

        def compare(title: str, unit: str, measure) -> None:
            """In turns, so that both meet the same machine."""
            trials = [[measure(system) for system in systems] for _ in range(TRIALS)]
            own, *other = (statistics.median(column) for column in zip(*trials, strict=True))
            rival = f"Buildbot {other[0]:7.1f}   ratio {own / other[0]:.2f}" if other else ""
            print(f"{title:28}{own:7.1f} {unit:5}{rival}", flush=True)

        def warm_start(system) -> float:
            bench.start_seconds(system, AGENTS, pause=0)
            return bench.start_seconds(system) * 1e3

        compare("trivial jobs", "/s", bench.jobs_a_second)
        compare("submit to start", "ms", warm_start)
        cold = bench.start_seconds(ours, TRIALS, pause=LINGER_SECONDS + 1)
        print(f"{'  on an agent long idle':28}{cold * 1e3:7.1f} ms")
        compare(
            "log", "MB/s", lambda s: bench.log_bytes_a_second(s, 200 if s is ours else 20) / 1e6
        )
        daemons = [ours.fleet.coordinator, *ours.agents]
        for megabytes in (200, 2000):
            bench.log_bytes_a_second(ours, megabytes)
            coordinator, *agents = (peak_megabytes(each.process.pid) for each in daemons)
            peaks = f"coordinator {coordinator:.0f} MB, agent {max(agents):.0f} MB"
            print(f"  peak after {megabytes:,} MB of log: {peaks}")


if __name__ == "__main__":
    main()
