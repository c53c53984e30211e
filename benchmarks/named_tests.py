"""What 50,000 tests a cell cost on a real fleet: time, memory, report sizes and storage.

Run from the repository's root: python -m benchmarks.named_tests [TESTS]
"""

import random
import re
import sys
import tempfile
from pathlib import Path
from time import monotonic

from benchfleet_shared.reports import markdown
from tests.support.junit import junit
from tests.support.programs import Fleet
from tests.support.repos import Repo, suite_file

TARGET_SECONDS = 10
_STORED = """
    SELECT (SELECT coalesce(sum(length(names)), 0) FROM test_names)
         + (SELECT coalesce(sum(length(outcomes)), 0) FROM test_outcomes)
         + (SELECT coalesce(sum(length(outcome) + length(comparison)), 0) FROM results)
"""


def nights(count: int) -> dict[str, str]:
    """Reports in which a fifth of the tests fail, scattered. Random digits resist compression."""
    rng = random.Random(1)
    names = [f"test_operator_{n}_float32_cpu[{rng.getrandbits(32):08x}]" for n in range(count)]
    rng.shuffle(names)
    failed, passed = names[: count // 5], names[count // 5 :]
    swapped = [failed[0], *passed[1:]], [passed[0], *failed[1:]]
    outcomes = {
        "first night": (passed, failed),
        "no change": (passed, failed),
        "one fails, one passes": swapped,
        "one is added": ([*swapped[0], "test_new"], swapped[1]),
        "all fail": ([], [*names, "test_new"]),
    }
    group = "tests.backend.test_models.NodeModelTest"
    return {night: junit(*each, group=group) for night, each in outcomes.items()}


def peak_megabytes(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) / 1000


def measure(fleet: Fleet, name: str, title: str, **fields: str) -> float:
    """Prints one run's line, and returns its seconds from submission to verdict."""
    [(stored_before,)] = fleet.sql(_STORED)
    start = monotonic()
    run = fleet.wait(fleet.submit(name, head="main", **fields))
    seconds = monotonic() - start
    [(stored,)] = fleet.sql(_STORED)
    comment = markdown.render([markdown.ReportedRun(run)]).encode()
    sizes = (stored - stored_before, run.ByteSize(), len(comment))
    memory = peak_megabytes(fleet.coordinator.process.pid)
    figures = "".join(f"{size / 1000:>9.1f} kB" for size in sizes)
    print(f"{title:<24}{seconds:>6.1f} s{figures}{memory:>10.0f} MB  {markdown.headline(run)}")
    return seconds


def main() -> int:
    count = int(sys.argv[1]) if sys.argv[1:] else 50_000
    with tempfile.TemporaryDirectory() as folder, Fleet(Path(folder)) as fleet:
        fleet.start_agent("one")
        repo = Repo(Path(folder, "repo"))
        suite = {"run": "cat junit.xml > $BENCH_OUTPUT", "ignore_tests": "test_operator_7_*"}
        repo.commit({".benchfleet.yml": suite_file(sides="head", **suite)})
        name = fleet.add(repo)
        headings = "".join(f"{each:>12}" for each in ("stored", "message", "comment"))
        print(f"{f'{count:,} tests':<24}{'time':>8}{headings}{'coordinator':>13}")
        times, reports = [], nights(count)
        for night, report in reports.items():
            repo.commit({"junit.xml": report})
            times.append(measure(fleet, name, night))
        base = repo.commit(
            {".benchfleet.yml": suite_file(**suite), "junit.xml": reports["no change"]}
        )
        repo.commit({"junit.xml": reports["one fails, one passes"]})
        times.append(measure(fleet, name, "against a base", base=base))
    print(f"slowest: {max(times):.1f} s; the target is under {TARGET_SECONDS} s")
    return int(max(times) >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
