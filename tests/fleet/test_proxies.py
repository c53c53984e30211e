"""A fleet behind a proxy: its limits on size, and answers that it loses."""

import contextlib
import socket
import threading

import pytest

from benchfleet_shared.errors import ConflictError
from tests.support.programs import until
from tests.support.repos import ONCE
from tests.support.services import NGINX, Nginx

# A round of over 1 MiB, from few benchmarks, since judging many is slow.
LONG_NAMES = """
    head -c 3000000 /dev/urandom | tee big.bin > {kept}
    yes "a line of the log" | head -c 3000000 >&2 || true
    echo name,time_s; printf "%0900d,1\\n" $(seq 1500) | sed s/^/b/
"""


@pytest.fixture
def nginx(needs, tmp_path):
    needs(NGINX, "nginx")
    with contextlib.ExitStack() as stack:
        yield lambda fleet, **more: stack.enter_context(
            Nginx(tmp_path / "nginx", fleet.address, **more)
        )


def test_large_logs_artifacts_and_rounds_pass_nginxs_default_limit(
    new_fleet, nginx, repo, tmp_path
):
    fleet = new_fleet()
    fleet.start_agent("box", f"--coordinator={nginx(fleet).address}")
    run = LONG_NAMES.format(kept=tmp_path / "kept")
    run_id = fleet.submit(
        repo.with_change(run=run, artifacts="big.bin", sides="head", measure=ONCE)
    )

    [job] = fleet.wait(run_id).jobs
    assert (len(job.attempts), len(job.comparison.findings)) == (1, 1500), job.failure
    assert next(fleet.client.rounds(run_id)).round.ByteSize() > 1 << 20
    assert fleet.log(run_id).count("a line of the log") >= 3_000_000 // 18 - 5
    artifact = b"".join(fleet.client.read_artifact(job.id, "head/big.bin"))
    assert artifact == (tmp_path / "kept").read_bytes()


def test_a_proxy_with_a_lower_limit_gets_the_blame(new_fleet, nginx, repo):
    fleet = new_fleet()
    proxy = nginx(fleet, directives="client_max_body_size 100k;")
    agent = fleet.start_agent("box", f"--coordinator={proxy.address}")
    fleet.submit(repo.with_change(build="head -c 900000 /dev/zero", measure=ONCE))
    until(lambda: f"a proxy at {proxy.address} refused a request as too large" in agent.log)


@contextlib.contextmanager
def losing_one_answer(fleet, marker):
    """A TCP proxy that breaks the connection in place of the first answer that holds `marker`."""
    lost = []

    def pump(source, sink, is_answer):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if is_answer and marker in data and not lost:
                    lost.append(data)
                    break
                sink.sendall(data)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def serve():
        with contextlib.suppress(OSError):
            while client := stack.enter_context(server.accept()[0]):
                backend = stack.enter_context(socket.create_connection(fleet.address.split(":")))
                for way in ((client, backend, False), (backend, client, True)):
                    threading.Thread(target=pump, args=way, daemon=True).start()

    with contextlib.ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        stack.callback(server.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=serve, daemon=True).start()
        yield {"BENCHFLEET_COORDINATOR": f"127.0.0.1:{server.getsockname()[1]}"}
    assert lost


def test_a_request_whose_answer_is_lost_is_sent_again_and_takes_effect_once(new_fleet, repo):
    fleet = new_fleet()
    commits = repo.with_history(100, 100, 150)
    name = fleet.add(repo)

    def ids_after(*command):
        with losing_one_answer(fleet, name.encode()) as env:
            return fleet.ctl(*command, **env).stdout.split()

    run_ids = ids_after("submit", name, "--head=main")
    fleet.client.cancel(run_ids[0])
    run_ids += ids_after("runs", "retry", run_ids[0])
    assert sorted(run_ids) == sorted(each.id for each in fleet.client.runs())
    batch_ids = ids_after("backfill", name)
    batch_ids += ids_after("bisect", commits[0], commits[2], f"--on={name}", "--no-wait")
    assert sorted(batch_ids) == sorted(each for (each,) in fleet.sql("SELECT id FROM batches"))
    assert len(batch_ids) == 2


def test_a_script_that_gives_a_key_gets_one_run_however_often_it_submits(new_fleet, repo):
    fleet = new_fleet()
    name = fleet.add(repo.with_change())
    command = ["submit", name, "--head=change", "--idempotency-key=job-7"]
    first = fleet.ctl(*command).stdout
    repo.commit()
    assert fleet.ctl(*command).stdout == first
    with pytest.raises(ConflictError, match=f"made run {first.strip()}"):
        fleet.submit(name, "main", idempotency_key="job-7")
    assert len({fleet.submit(name), fleet.submit(name), first.strip()}) == 3
