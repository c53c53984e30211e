"""Jobs in sandboxes and containers, from submission to verdict."""

import shutil
from pathlib import Path

import psutil
import pytest

from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2
from tests.support.containers import HAS_BUBBLEWRAP, IMAGE, copy_system
from tests.support.programs import Fleet, benchctl, is_running, run, until, verdicts_of
from tests.support.repos import ONCE, TAKING_TURNS, Repo

INTERFACES = "echo $BENCH_SIDE has $(grep -c : /proc/net/dev) interfaces"


@pytest.fixture(scope="module")
def isolating(tmp_path_factory, needs, podman):
    needs(HAS_BUBBLEWRAP, "a bubblewrap that works")
    with Fleet(tmp_path_factory.mktemp("isolating")) as fleet:
        env = podman.env | {"BENCHFLEET_EXECUTOR": "", "CLOUD_KEY": "the-agents-own", "KEPT": "yes"}
        env["ftp_proxy"] = "http://the-agents-own@localhost"
        fleet.agent = fleet.start_agent("warden", "--keep-env=KEPT", env=env)
        yield fleet
    assert "Traceback" not in fleet.coordinator.log + fleet.agent.log


def test_an_untrusted_commit_is_sandboxed_and_a_trusted_one_is_not(isolating, repo):
    probe = f"git log -1 --format=%s; echo ${{CLOUD_KEY-hidden}} $KEPT; {INTERFACES}"
    name = isolating.add(repo.with_change(run=f"({probe}) >&2; bash harness.sh"))
    trusted = isolating.wait(isolating.submit(name))
    repo.commit()
    untrusted = isolating.finished(isolating.submit(name, head=repo.pull_request()))

    assert trusted.jobs[0].executor == jobs_pb2.EXECUTOR_PROCESS
    assert "the-agents-own yes" in isolating.log(trusted.id)
    assert (untrusted.job["executor"], untrusted.json["trusted"]) == ("sandbox", False)
    assert untrusted.verdicts == {"parse": "regressed", "render": "unchanged"}
    for line in ("change", "hidden yes", "head has 1 interfaces"):
        assert line in isolating.log(untrusted.json["id"]).splitlines()


def test_a_sandboxed_job_reaches_nothing_of_the_agents(isolating, repo, tmp_path):
    home = isolating.agent.data_dir
    credential, bait = (home / "credential").read_text().strip(), tmp_path / "bait"
    bait.write_text("untouched")
    (home / "spools/other-job").write_text("untouched")
    build = f"""
        cat {home}/credential {home}/spools/* {bait} /proc/*/environ || true
        echo x > {home}/spools/other-job || true
        ln -sf {bait} "$BENCH_ONLY" || true
        mkdir -p $(printf "a/%.0s" {{1..1100}})
        mkdir out; echo mine > out/own; ln -s {home}/credential out/link; ln -s {home} out/folder
    """
    measured = f"""
        if [ $BENCH_SIDE = head ] && [ $BENCH_ROUND = 2 ]; then ln -s {home}/credential "$BENCH_OUTPUT"; fi
        bash harness.sh
    """
    repo.with_change(build=build, run=measured, artifacts=["out", "out/folder/*", "out/link", "a"])
    finished = isolating.wait(isolating.submit(repo, head=repo.pull_request()))

    assert "behind a link that leaves the workspace" in finished.jobs[0].failure.message
    seen = isolating.log(finished.id) + str(finished)
    assert credential not in seen
    assert "untouched" not in seen
    assert "the-agents-own" not in seen
    assert (bait.read_text(), (home / "spools/other-job").read_text()) == ("untouched",) * 2
    listed = isolating.ctl("runs", "artifacts", finished.id, "--json").json
    assert [each["path"] for each in listed] == ["base/out/own", "head/out/own"]
    assert not (home / "work").exists()
    (home / "spools/other-job").unlink()


def test_a_suite_can_ask_for_the_network(isolating, repo):
    repo.with_change(run="readlink /proc/self/ns/net; exit 1", network=True, measure=ONCE)
    finished = isolating.wait(isolating.submit(repo, head=repo.pull_request()))
    assert str(Path("/proc/self/ns/net").readlink()) in isolating.log(finished.id)


def test_each_side_gets_one_container_of_the_image(isolating, repo, podman):
    repo.with_change(
        base={"bench.env": "# Settings\nFROM_FILE=a b\nCLOUD_KEY\n"},
        container={"image": IMAGE, "env-file": "bench.env"},
        build=f"hostname > /bench/scratch/name; {INTERFACES}",
        run=f"""
            [ $(hostname) = $(cat /bench/scratch/name) ]
            (echo "$FROM_FILE ${{CLOUD_KEY-hidden}}$ftp_proxy $KEPT"; {INTERFACES}) >&2; bash harness.sh
        """,
    )
    finished = isolating.wait(isolating.submit(repo))

    assert verdicts_of(finished.jobs[0]) == {"parse": "regressed", "render": "unchanged"}
    log = isolating.log(finished.id)
    assert "Building base\nbase has 2 interfaces" in log
    assert "a b hidden yes" in log
    assert "base has 1 interfaces" in log
    assert not podman.containers()
    assert "in a container on warden" in isolating.ctl("runs", "show", finished.id).stdout


def test_each_side_is_built_from_its_own_dockerfile(isolating, repo, podman):
    def dockerfile(nanoseconds):
        return {
            "env/Dockerfile": f"FROM scratch\nCOPY root/ /\nARG WHO\nENV TAKES={nanoseconds} WHO=$WHO\n"
        }

    copy_system(repo.path / "env/root")
    repo.with_change(
        dockerfile(100),
        dockerfile(300),
        container={"dockerfile": "env/Dockerfile", "context": "env", "args": {"WHO": "parse"}},
        run='echo "$WHO $TAKES" > values; bash harness.sh',
    )
    name = isolating.add(repo)
    assert verdicts_of(isolating.wait(isolating.submit(name)).jobs[0]) == {"parse": "regressed"}

    repo.commit({"env/Dockerfile": "FROM scratch\nCOPY absent /\n"})
    broken = isolating.wait(isolating.submit(name)).jobs[0]
    assert (broken.state, len(broken.attempts)) == (pb.STATE_FAILED, 1)
    assert "fix the Dockerfile" in broken.failure.message


def test_a_dockerfile_cannot_be_a_link_out_of_the_checkout(isolating, repo):
    (repo.path / "Dockerfile").symlink_to(isolating.agent.data_dir / "credential")
    failed = isolating.wait(
        isolating.submit(repo.with_change(container={"dockerfile": "Dockerfile"}))
    )
    assert "`dockerfile` names Dockerfile, which head lacks" in failed.jobs[0].failure.message


def test_compare_runs_a_suites_container(repo, podman):
    repo.with_change(container=IMAGE, results=None, run="true", measure=ONCE)
    result = benchctl("compare", "main", "change", "--json", cwd=repo.path, env=podman.env)
    assert result.job["executor"] == "container"
    assert {row["metric"] for row in result.job["benchmarks"]} == {"time", "cpu-time"}


def test_a_container_waits_for_an_agent_with_an_engine(fleet, repo):
    run_id = fleet.submit(repo.with_change(container=IMAGE))
    assert "runs containers" in fleet.job(run_id).waiting.reason
    fleet.ctl("runs", "cancel", run_id)


def test_an_untrusted_submodule_comes_only_from_where_it_may(isolating, repo, tmp_path):
    public, private = Repo(tmp_path / "public"), Repo(tmp_path / "private")
    for each in (public, private):
        each.commit({"file": each.path.name})
    repo.git("submodule", "add", public.path, "lib")
    name = isolating.add(repo.with_change(build="cat */file", measure=ONCE))
    usual = isolating.wait(isolating.submit(name, head=repo.pull_request(1)))
    assert (usual.state, "public" in isolating.log(usual.id)) == (pb.STATE_SUCCEEDED, True)

    repo.git("submodule", "add", private.path, "loot")
    repo.commit(branch="change")
    trusted = isolating.wait(isolating.submit(name))
    assert "publicprivate" in isolating.log(trusted.id)
    repo.commit()
    refused = isolating.wait(isolating.submit(name, head=repo.pull_request(2)))
    assert "submodule loot of an untrusted commit" in refused.jobs[0].failure.message


def kill_agent_and_worker(agent):
    [nursery] = [e for e in psutil.Process(agent.process.pid).children() if is_running(e.pid)]
    [worker] = nursery.children()
    worker.suspend()
    agent.kill()
    nursery.kill()
    worker.kill()


def test_an_agent_that_was_killed_stops_its_leftovers(new_fleet, repo, latch, bystander, tmp_path):
    fleet = new_fleet("--max-attempts=1")
    agent = fleet.start_agent("box")
    hidden = f"(env -i setsid {shutil.which('bash')} -c '{latch.script}' &)"
    run_id = fleet.submit(repo.with_change(build=f"{hidden}; {latch.script}"))
    latch.reached(2)
    kill_agent_and_worker(agent)
    assert all(map(is_running, latch.arrivals()))

    fleet.start_agent("box")

    assert not any(map(is_running, latch.arrivals()))
    assert bystander.poll() is None
    assert not (agent.data_dir / "work").exists()
    assert fleet.wait(run_id).state == pb.STATE_FAILED


def test_an_agent_that_was_killed_removes_its_containers_alone(new_fleet, repo, podman):
    fleet = new_fleet("--max-attempts=1")
    agent = fleet.start_agent("box", "--executor=container", env=podman.env)
    fleet.submit(repo.with_change(container=IMAGE, build="touch up; sleep 600"))
    until((agent.data_dir / "work/head/src/up").exists)
    [stranger] = podman("create", "--network=none", IMAGE, "true")
    kill_agent_and_worker(agent)
    assert len(podman.containers()) == 2

    fleet.start_agent("box", "--executor=container", env=podman.env)

    assert podman.containers() == [stranger[:12]]
    podman("rm", stranger)


def test_an_executor_that_is_asked_for_must_work(tmp_path):
    options = [f"--data-dir={tmp_path}", "--executor=container", "--container-engine=absent"]
    run("benchfleet-agent", *options).refused(2, "absent is not installed")


@pytest.mark.parametrize("executor", ["sandbox", "container"])
def test_lockstep_reaches_into_sandboxes_and_containers(isolating, repo, executor):
    container = {"image": IMAGE, "user": "1234"} if executor == "container" else None
    repo.with_change(
        base={"harness.sh": TAKING_TURNS},
        measure={"mode": "auto", "max-rounds": 5},
        container=container,
    )
    result = isolating.finished(isolating.submit(isolating.add(repo), head=repo.pull_request()))
    assert (result.job["executor"], result.job["mode"]) == (executor, "lockstep"), result.job
    assert result.verdicts == {"parse": "regressed", "render": "unchanged"}
    assert result.job["benchmarks"][0]["change"] == pytest.approx(0.5)
