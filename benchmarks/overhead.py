"""What benchfleet itself costs: latency, time a round, an idle agent, and start-up.

python -m benchmarks.overhead
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchfleet_shared.git.command import OWN_IDENTITY
from tests.support.programs import BIN, Fleet
from tests.support.repos import Repo

ROOT = Path(__file__).parent.parent
IDLE_SECONDS = 65


def compile_programs() -> None:
    """As an installation does, so that no timed start has to."""
    for package in ("shared", "coordinator", "agent", "benchctl"):
        compileall.compile_dir(ROOT / package, quiet=1)


def finish(fleet: Fleet, run_id: str) -> None:
    *_, run = fleet.client.watch(run_id)
    assert run.jobs[0].comparison.rounds, run


def submit_to_checkout(fleet: Fleet, spools: Path, folder: Path) -> list[float]:
    """Until the attempt's spool exists, which the agent opens just before its first call of git."""
    name = fleet.add(Repo(folder).with_change(measure={"max-rounds": 1}))
    finish(fleet, fleet.submit(name))
    seconds = []
    for _ in range(20):
        time.sleep(0.5)
        started = time.perf_counter()
        with ThreadPoolExecutor(1) as pool:
            submitted = pool.submit(fleet.submit, name, base="main")
            while not any(spools.iterdir()):
                time.sleep(0.001)
            seconds.append(time.perf_counter() - started)
        finish(fleet, submitted.result())
    return seconds


def cost_of_a_round(fleet: Fleet, folder: Path, rounds: int = 200) -> float:
    """From one round's start to the next, for a command that does nothing but note the time."""
    clock = folder.with_suffix(".clock")
    repo = Repo(folder).with_change(
        run=f"echo $EPOCHREALTIME >> {clock}", results=None, measure={"min-rounds": rounds}
    )
    finish(fleet, fleet.submit(repo))
    starts = [float(line) for line in clock.read_text().split()][2::2]
    return (starts[-1] - starts[0]) / (len(starts) - 1)


def idle_agent(pid: int) -> tuple[float, float, float]:
    """Resident and anonymous megabytes, and the share of a core, with the fork server."""
    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]

    def cpu_seconds() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in family)

    before = cpu_seconds()
    time.sleep(IDLE_SECONDS)
    rss = sum(each.memory_info().rss for each in family)
    anonymous = sum(mapping.anonymous for each in family for mapping in each.memory_maps())
    return rss / 1e6, anonymous / 1e6, (cpu_seconds() - before) / IDLE_SECONDS


def start_up(*commands: list[str]) -> list[float]:
    def once(command: list[str]) -> float:
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - started

    trials = [[once(command) for command in commands] for _ in range(20)]
    return [statistics.median(column) for column in zip(*trials, strict=True)]


def show(what: str, figure: str, aside: str = "") -> None:
    print(f"{what:22}{figure:>9}   {aside}")


def main() -> None:
    compile_programs()
    os.environ.update(OWN_IDENTITY)
    help_time, python_time = start_up([str(BIN / "benchctl"), "--help"], [sys.executable, "-c", ""])
    show(
        "benchctl --help", f"{help_time * 1e3:.0f} ms", f"Python alone: {python_time * 1e3:.0f} ms"
    )
    with tempfile.TemporaryDirectory() as name, Fleet(Path(name)) as fleet:
        agent = fleet.start_agent("agent")
        waits = sorted(submit_to_checkout(fleet, agent.data_dir / "spools", Path(name, "a")))
        median, slowest = statistics.median(waits) * 1e3, waits[-1] * 1e3
        show("submit to checkout", f"{median:.0f} ms", f"slowest: {slowest:.0f} ms")
        show("a round, both sides", f"{cost_of_a_round(fleet, Path(name, 'b')) * 1e3:.1f} ms")
        rss, anonymous, share = idle_agent(agent.process.pid)
        show("idle agent, memory", f"{rss:.0f} MB", f"without files' pages: {anonymous:.0f} MB")
        show("idle agent, CPU", f"{share:.2%}", "of one core")


if __name__ == "__main__":
    main()
