"""A worker runs short jobs one after another, and none of them is the worse for it."""

import psutil

from tests.support.programs import is_running, until
from tests.support.repos import ONCE, suite_file

# No job here is too long, and no pause between two is, however slow the machine.
PATIENT = """
import sys
if "benchfleet_agent.worker" in sys.orig_argv:
    from benchfleet_agent.worker import server
    server.SHORT_SECONDS = server.IDLE_SECONDS = 3600
"""
IMPATIENT = """
from benchfleet_agent.daemon import fork_server
fork_server.START_SECONDS = 0.5
"""


def test_a_worker_is_reused_unless_its_job_left_a_process_or_it_died(new_fleet, repo, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(PATIENT)
    fleet = new_fleet()
    agent = fleet.start_agent("a", env={"PYTHONPATH": str(tmp_path)})
    name = fleet.add(repo)

    def launcher_of(script):
        run = f"echo $PPID > {tmp_path}/launcher; {script}"
        suite = suite_file(run=run, results=None, sides="head", measure=ONCE)
        repo.commit({".benchfleet.yml": suite})
        run_id = fleet.submit(name, head="main")
        [job] = fleet.wait(run_id).jobs
        assert (job.comparison.rounds, len(job.attempts)) == (1, 1)
        return int((tmp_path / "launcher").read_text()), fleet.log(run_id)

    first, _ = launcher_of("export MARK=old; touch left-here; echo first-output")
    second, log = launcher_of('[ -z "$MARK" ]; [ ! -e left-here ]')
    assert second == first
    assert "first-output" not in log

    third, _ = launcher_of(f"(setsid sleep 600 & echo $! > {tmp_path}/left)")
    assert not is_running(int((tmp_path / "left").read_text()))
    fourth, _ = launcher_of(":")
    assert first == third != fourth

    worker = psutil.Process(fourth).parent()
    server = worker.ppid()
    worker.kill()
    until(lambda: not is_running(server))
    fifth, _ = launcher_of(":")
    assert fifth != fourth

    worker = psutil.Process(fifth).parent()
    agent.close()
    until(lambda: not (is_running(worker.pid) or is_running(fifth)))


def test_a_fork_server_that_does_not_answer_is_replaced(new_fleet, repo, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(IMPATIENT)
    fleet = new_fleet("--max-attempts=1")
    daemon = psutil.Process(fleet.start_agent("a", env={"PYTHONPATH": str(tmp_path)}).process.pid)
    [server] = until(daemon.children)
    server.suspend()

    run = fleet.wait(fleet.submit(repo.with_change()))

    assert "no worker starts" in run.jobs[0].failure.message
    assert not is_running(server.pid)
    assert daemon.children()
