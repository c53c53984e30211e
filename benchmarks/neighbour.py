"""A noisy neighbour: on each core, bursts of copying and computing, with pauses between."""

import contextlib
import multiprocessing
import os
import random
import time
from collections.abc import Iterator

MAX_SECONDS = 3 * 3600


def _misbehave(seed: int, parent: int) -> None:
    chance, memory = random.Random(seed), bytearray(64 << 20)
    ends = time.monotonic() + MAX_SECONDS
    while os.getppid() == parent and time.monotonic() < ends:
        copying, burst_ends = chance.random() < 0.5, time.monotonic() + chance.uniform(0.1, 2)
        while time.monotonic() < burst_ends:
            _ = bytes(memory) if copying else sum(n * n for n in range(100_000))
        time.sleep(chance.uniform(0.1, 2))


@contextlib.contextmanager
def bursty_neighbour() -> Iterator[None]:
    processes = [
        multiprocessing.get_context("fork").Process(target=_misbehave, args=(seed, os.getpid()))
        for seed in os.sched_getaffinity(0)
    ]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()
