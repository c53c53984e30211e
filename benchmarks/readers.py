"""How long each reader takes over 100,000 benchmarks, and whether the time grows linearly.

Run from the repository's root: python -m benchmarks.readers [LAYOUT...]
"""

import sys
from time import process_time

from benchfleet_shared.readers import ReaderOptions, read_results
from tests.shared.readers.writers import LAYOUTS

BENCHMARKS = 100_000
TARGET_SECONDS = 3
REPEATS = 3


def seconds_to_read(data: bytes, options: ReaderOptions) -> float:
    """The least CPU time of a few tries, which other work on the machine disturbs least."""
    times = []
    for _ in range(REPEATS):
        start = process_time()
        results = read_results(data, options, "generated")
        times.append(process_time() - start)
        del results
    return min(times)


def main() -> int:
    benchmarks = [(f"case_{index}", 1000 + index * 7) for index in range(BENCHMARKS)]
    slowest = 0.0
    print(f"{'layout':<26}{'MB':>6}{'25,000':>9}{'100,000':>9}{'growth (4 is linear)':>22}")
    for layout in sys.argv[1:] or LAYOUTS:
        _, write, options = LAYOUTS[layout]
        quarter = seconds_to_read(write(benchmarks[: BENCHMARKS // 4]).encode(), options)
        data = write(benchmarks).encode()
        whole = seconds_to_read(data, options)
        slowest = max(slowest, whole)
        figures = f"{len(data) / 1e6:>6.1f}{quarter:>7.2f} s{whole:>7.2f} s{whole / quarter:>22.1f}"
        print(f"{layout:<26}{figures}", flush=True)
    print(f"slowest: {slowest:.2f} s; the target is under {TARGET_SECONDS} s")
    return int(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
