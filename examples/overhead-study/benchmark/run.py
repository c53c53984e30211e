"""Times one whole process of one case, and writes the study's CSV."""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path


def main(environment, *modifiers):
    now, name = datetime.now(UTC), "_".join([environment, "example", *modifiers])
    start = time.perf_counter()
    subprocess.run([sys.executable, "benchmark/example.py", *modifiers], check=True)
    seconds = time.perf_counter() - start
    row = {
        "timestamp": f"{now:%Y-%m-%d %H:%M:%S.%f}",
        "script": "example.py",
        "modifiers": " ".join(modifiers),
        "name": name,
        "check_shapes": os.environ.get("CHECK_SHAPES", "true").title(),
        "time_s": str(seconds),
    }
    text = f"{','.join(row)}\n{','.join(row.values())}\n"
    print(text, end="")
    Path("benchmark_results").mkdir(exist_ok=True)
    Path(f"benchmark_results/results_{name}_{now:%Y%m%d_%H%M%S.%f}.csv").write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
