"""The Python helper's stopwatch, which leaves out time spent waiting for a core."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchfleet_shared.harnesses.hooks.lockstep import benchfleet_lockstep as helper


def test_a_wait_for_another_thread_counts_even_while_this_one_is_off_its_core(monkeypatch):
    class AlwaysQueued(helper._ThreadCounters):
        def __init__(self):
            super().__init__()
            self.queued = time.perf_counter()

    monkeypatch.setattr(helper, "_ThreadCounters", AlwaysQueued)
    monkeypatch.setattr(helper, "_has_children", lambda: False)  # pytest has some.
    stopwatch = helper.Stopwatch()
    with ThreadPoolExecutor() as pool, stopwatch:
        pool.submit(time.sleep, 0.05).result()
    assert stopwatch.seconds >= 0.05
