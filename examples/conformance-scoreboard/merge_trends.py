"""The suite's `collect`: adds each cell's report to its trend on the results branch."""

import json
import os
import shutil
from pathlib import Path

from backends import OPERATORS


def read(path):
    return json.loads(path.read_text())


def summary(folder):
    report = read(folder / "report.json")
    counts = {kind: len(report[kind]) for kind in ("passed", "failed", "skipped")}
    versions = read(folder / "pip-list.json")
    return {"date": report["date"], **counts, "total_ops": len(OPERATORS), "versions": versions}


def same_but_for_date(old, new):
    return old | {"date": new["date"]} == new


def merge(fresh, published):
    """A result that differs only in its date is no news, so a second go changes nothing."""
    path, entry = published / "trend.json", summary(fresh)
    trend = read(path) if path.exists() else []
    if not (trend and same_but_for_date(trend[-1], entry)):
        trend.append(entry)
    # The counts stay as they were when one test is mended and another breaks.
    elif same_but_for_date(read(published / "report.json"), read(fresh / "report.json")):
        return
    shutil.copytree(fresh, published, dirs_exist_ok=True, copy_function=shutil.copyfile)
    path.write_text(json.dumps(trend, indent=4, sort_keys=True))


def main():
    for job in read(Path(os.environ["BENCH_RESULTS"]))["jobs"]:
        # What a crashed cell leaves is the report that was checked in.
        if job["state"] == "succeeded":
            place = Path("results", job["cell"]["backend"], job["cell"]["release"])
            fresh = Path(os.environ["BENCH_ARTIFACTS"], job["folder"], "head", place)
            merge(fresh, os.environ["BENCH_PUBLISHED"] / place)


if __name__ == "__main__":
    main()
