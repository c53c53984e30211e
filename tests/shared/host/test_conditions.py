"""Which core's clock and governor a round records."""

import os

from benchfleet_shared.host import conditions


def test_the_clock_is_that_of_the_pinned_core_or_of_one_that_we_may_use(tmp_path, monkeypatch):
    for cpu, governor in [(0, "powersave"), (4, "ondemand"), (7, "performance")]:
        folder = tmp_path / f"cpu{cpu}/cpufreq"
        folder.mkdir(parents=True)
        (folder / "scaling_cur_freq").write_text(f"{cpu + 1}000000\n")
        (folder / "scaling_governor").write_text(f"{governor}\n")
    monkeypatch.setattr(conditions, "CPUS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {4, 5, 6, 7})

    def clock(cpu):
        found = conditions.conditions_since(conditions.Counters.read(), 0, cpu)
        return found.frequency_mhz, found.governor

    assert clock(7) == (8000, "performance")
    assert clock(0) == (1000, "powersave")
    assert clock(None) == (5000, "ondemand")
