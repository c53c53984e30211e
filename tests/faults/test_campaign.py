"""The short campaign; `python -m benchmarks.faults` runs the long one."""

import subprocess

from tests.faults import campaign, plan, processes, tampering
from tests.faults.checks import CHECKS, violations
from tests.faults.injections import SUBJECTS
from tests.faults.volume import CAN_MOUNT
from tests.support.programs import until
from tests.support.services import HAS_POSTGRES, NGINX


def test_nothing_is_lost_or_doubled_through_every_kind_of_fault(tmp_path, needs):
    needs(HAS_POSTGRES, "PostgreSQL")
    needs(NGINX, "nginx")
    needs(CAN_MOUNT, "root, to mount a small file system")
    outcome = campaign.run(tmp_path, seed=1)

    assert outcome.faults.keys() == SUBJECTS.keys()
    assert violations(outcome.evidence) == []
    # Here, as the evidence takes half a minute to make.
    assert list(tampering.unnoticed(outcome.evidence)) == []


def test_every_check_is_tampered_with():
    assert {check for _, check in tampering.TAMPERINGS} == set(CHECKS)


def test_a_seed_gives_one_plan_of_the_size_asked_for():
    waves = plan.waves(7, 500)
    assert waves == plan.waves(7, 500) != plan.waves(8, 500)
    assert 500 <= sum(wave.aimed + sum(e.jobs for e in wave.specs) for wave in waves) < 510


def test_a_process_is_found_in_a_session_of_its_own_but_only_by_its_own_campaign(tmp_path):
    env = {processes.OF_A_JOB: str(tmp_path)}
    with subprocess.Popen(["/bin/sleep", "600"], env=env, start_new_session=True) as stray:
        [found] = until(lambda: processes.marked(tmp_path, processes.OF_A_JOB))
        others = processes.marked(tmp_path / "other", processes.OF_A_JOB)
        processes.kill_all(tmp_path)
    assert (found.pid, others) == (stray.pid, [])
