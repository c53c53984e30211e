"""A database or a git host that half works."""

import contextlib
import os
import random
import signal
import socket

import httpx
import psutil
import psycopg
import pytest
import sqlalchemy as sa

from benchfleet_shared.errors import UnavailableError
from benchfleet_shared.rpc.channels import bearer
from benchfleet_shared.v1 import control_pb2 as pb
from tests.faults.balancer import Balancer
from tests.support.programs import Fleet, run, until
from tests.support.repos import ONCE, Repo
from tests.support.services import free_ports


def port_of(address):
    return int(address.rpartition(":")[2])


def test_an_agent_leaves_a_coordinator_that_alone_has_lost_the_database(
    new_fleet, postgres, tmp_path, repo, latch
):
    url = sa.make_url(postgres.new_database())
    shared = [f"--blob-url={tmp_path}/blobs", f"--admin-token={tmp_path}/admin.token", "--lease=3s"]
    with (
        contextlib.closing(Balancer(random.Random(0))) as to_database,
        contextlib.closing(Balancer(random.Random(0))) as front,
    ):
        to_database.backends["only"] = url.port
        cut_off = new_fleet(f"--database-url={url.set(port=port_of(to_database.address))}", *shared)
        healthy = new_fleet(f"--database-url={url}", *shared, name="healthy")
        front.backends["any"], cut_off.address = port_of(cut_off.address), front.address
        agent = cut_off.start_agent("box")
        run_id = healthy.submit(repo.with_change(build=latch.script, measure=ONCE))
        latch.reached()

        front.backends["any"] = port_of(healthy.address)
        to_database.backends.clear()
        to_database.cut(tell_backends=True)
        latch.open()

        assert healthy.wait(run_id).state == pb.STATE_SUCCEEDED
        agent.kill()


def test_a_database_that_turns_read_only_is_an_outage(new_fleet, postgres):
    url = postgres.new_database()
    # Such options are where the pool's reading of a URL and libpq's differ.
    with_options = f"--database-url={url}?options=-c%20statement_timeout%3D60000"
    fleet = new_fleet(with_options, "--lease=3s", "--http-listen=127.0.0.1:0")
    until(lambda: "on_duty" in fleet.coordinator.log)
    setting = f"ALTER DATABASE {sa.make_url(url).database} SET default_transaction_read_only ="
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"{setting} on")
        server.execute(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name = 'benchfleet'"
        )
        until(lambda: "read-only" in fleet.coordinator.log)
        fleet.ctl("tokens", "create", "--role=read").refused(3, "read-only")
        server.execute(f"{setting} off")
    until(lambda: fleet.ctl("tokens", "create", "--role=read").code == 0)
    ready = f"http://{fleet.listeners['http']}/readyz"
    until(lambda: httpx.get(ready, trust_env=False).status_code == 200)


def test_a_database_that_is_away_at_the_start_is_not_bad_input(tmp_path):
    url = f"postgresql://bench@127.0.0.1:{free_ports(1)[0]}/bench"
    started = run("benchfleet-coordinator", f"--data-dir={tmp_path}", f"--database-url={url}")
    started.refused(3, "check that the server runs")


def test_a_silent_git_host_holds_up_neither_other_results_nor_a_stop(
    new_fleet, repo, latch, tmp_path
):
    fleet = new_fleet("--look-every=off", env={"PYTHONUNBUFFERED": "1"})  # With Python's own exit.
    fleet.start_agent("box")
    run_id = fleet.submit(repo.with_change(build=latch.script, measure=ONCE))
    silent = fleet.add(Repo(tmp_path / "silent").with_change())
    with socket.create_server(("127.0.0.1", 0)) as host:
        url = f"git://127.0.0.1:{host.getsockname()[1]}/x"
        fleet.sql("UPDATE repositories SET url = :url WHERE name = :name", url=url, name=silent)
        stub = fleet.raw_stub()
        request = pb.SubmitRunRequest(repository=silent, head="main")
        waiting = [
            stub.SubmitRun.future(request, metadata=bearer(fleet.token))
            for _ in range(min(os.cpu_count(), 28) + 8)  # More than asyncio has threads.
        ]
        with host.accept()[0] as git:
            latch.open()
            assert fleet.wait(run_id).state == pb.STATE_SUCCEEDED
            assert not any(each.done() for each in waiting)

            fleet.coordinator.signal(signal.SIGTERM)
            assert fleet.coordinator.process.wait() == 0
            git.makefile("rb").read()  # It ends only if git has.


def test_readiness_fails_while_rows_or_blobs_cannot_be_written(new_fleet, tmp_path):
    fleet = new_fleet("--http-listen=127.0.0.1:0")

    def status():
        answer = httpx.get(f"http://{fleet.listeners['http']}/readyz", trust_env=False, timeout=60)
        return answer.status_code, answer.json()["status"]

    blobs = fleet.coordinator.data_dir / "blobs"
    blobs.rename(tmp_path / "aside")
    blobs.touch()
    assert status() == (503, "logs and artifacts cannot be stored")
    blobs.unlink()
    (tmp_path / "aside").rename(blobs)
    until(lambda: status() == (200, "ok"))

    # As on a full disk, no file can grow, and that includes the coordinator's own log.
    process = psutil.Process(fleet.coordinator.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    assert status() == (503, "the database does not answer, or cannot be written")
    assert fleet.client.runs() == []
    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    until(lambda: status() == (200, "ok"))


def test_a_coordinator_whose_log_cannot_be_written_goes_on_working(tmp_path, repo):
    (tmp_path / "coordinator.log").symlink_to("/dev/full")
    with Fleet(tmp_path) as fleet:
        (tmp_path / "coordinator.log").unlink()
        run_id = fleet.submit(repo.with_change())
        assert fleet.client.cancel(run_id).state == pb.STATE_CANCELLED


def test_a_job_that_no_agent_can_take_fails_after_the_stated_time(new_fleet, repo):
    fleet = new_fleet("--lease=1s", "--wait-for-agent=1s")
    result = fleet.measure(repo.with_change())
    result.refused(3, "no agent could take it for 1", "no agent has joined")


def test_a_new_client_is_not_refused_because_an_older_one_was(new_fleet):
    fleet = new_fleet()
    fleet.coordinator.kill()
    older = fleet.client_with(fleet.token)
    with pytest.raises(UnavailableError):
        older.repositories()
    fleet.start_coordinator()
    assert not fleet.client_with(fleet.token).repositories()
