"""Stands in for `kernels benchmark OWNER/KERNEL`, and prints its table. It computes on the CPU."""

import os
import random
import statistics
import sys
import time

from kernels import KERNELS

WARMUP, ITERATIONS = 10, 100
SIZES = {"small": 256, "medium": 512, "large": 1024}


def milliseconds(function, data):
    start = time.process_time()
    function(data)
    return (time.process_time() - start) * 1000


def measure(name, workload):
    kernel, reference = KERNELS[name]
    data = random.Random(0).randbytes(SIZES[workload])
    if kernel(data) != reference(data):
        sys.exit(f"Verification failed for {workload}")
    times = [milliseconds(kernel, data) for _ in range(WARMUP + ITERATIONS)][WARMUP:]
    mean, reference_time = statistics.fmean(times), milliseconds(reference, data)
    low, _, high = statistics.quantiles(times)
    reach = 1.5 * (high - low)
    return {
        "Benchmark": f"{name.title()}Workloads",
        "Workload": workload,
        "N": str(ITERATIONS),
        "Speedup": f"{reference_time / mean:.2f}x",
        "Mean(ms)": f"{mean:.4f}",
        "Std(ms)": f"{statistics.pstdev(times):.4f}",
        "Min(ms)": f"{min(times):.4f}",
        "Max(ms)": f"{max(times):.4f}",
        "IQR(ms)": f"{high - low:.4f}",
        "Outliers": str(sum(not low - reach <= each <= high + reach for each in times)),
        "Ref(ms)": f"{reference_time:.4f}",
        "Match": "✓",
    }


def table(rows):
    widths = [max(len(key), *(len(row[key]) for row in rows)) for key in rows[0]]

    def rule(left, middle, right):
        return left + middle.join("─" * (width + 2) for width in widths) + right

    def line(cells):
        return "│ " + " │ ".join(map(str.ljust, cells, widths)) + " │"

    body = [line(row.values()) for row in rows]
    return "\n".join([rule(*"┌┬┐"), line(rows[0]), rule(*"├┼┤"), *body, rule(*"└┴┘")])


def main(repository):
    name = repository.rpartition("/")[2]
    if name not in KERNELS:
        sys.exit(f"there is no kernel {name}; choose {' or '.join(KERNELS)}")
    gpu = os.environ.get("CUDA_VISIBLE_DEVICES") or "none"
    print(f"  GPU      {gpu} (unused: this stand-in computes on the CPU)\n", file=sys.stderr)
    print(f"  Running {name.title()}Workloads on cpu", file=sys.stderr)
    rows = [measure(name, workload) for workload in sorted(SIZES)]
    print(table(rows), file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
