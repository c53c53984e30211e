"""A round records the clock of the core on which it ran."""

from benchfleet_shared.host import conditions
from tests.agent.worker.measuring.jobs import plan_of


def test_a_round_has_the_governor_of_its_pinned_core(new_job, tmp_path, monkeypatch):
    (tmp_path / "cpu77/cpufreq").mkdir(parents=True)
    (tmp_path / "cpu77/cpufreq/scaling_governor").write_text("performance")
    monkeypatch.setattr(conditions, "CPUS", tmp_path)
    job = new_job(plan_of(measure={"max-rounds": 1}), lambda *_: {"parse": 100})
    job.loop.runner.pin_to(77)
    job.loop.run()
    assert [each.conditions.governor for each in job.rounds] == ["performance"]
