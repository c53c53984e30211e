import re
import shutil

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.cards import Cards, card
from tests.support.programs import verdicts_of

IMAGE = "docker.io/nvidia/cuda:12.6.3-devel-ubuntu24.04"
SESSION = "src/session.hxx"


def compiled(log):
    return re.findall(r"Building CXX object \S*/(\w+)\.cxx", log)


def test_an_approved_pull_request_is_built_in_a_container_and_answered_in_one_comment(
    project, engine, needs, tmp_path
):
    needs(all(map(shutil.which, ["cmake", "g++", "make"])), "cmake, g++ and make")
    engine.provide(IMAGE)
    team = project("cmake-inference", app=True)
    fleet, repo, remote = team.fleet, team.repo, team.remote
    lists = (repo.path / "CMakeLists.txt").read_text()
    repo.commit({"CMakeLists.txt": lists.partition("option(")[0]})
    repo.write({"CMakeLists.txt": lists})
    team.register()
    cards = Cards(tmp_path / "cards.json").install(card("GPU-t4", "Tesla T4"), card("GPU-l40s"))
    team.start_agent("gpu", *engine.agent_options, env=engine.env | cards.env)

    # By hand, with inputs. The commit before this one has no harness.
    alone = fleet.wait(team.by_hand(warmup="2", iterations="7"))
    assert (alone.state, set(verdicts_of(alone.jobs[0]).values())) == (
        pb.STATE_SUCCEEDED,
        {"measured"},
    )
    assert "Base fails `supported-if`, so head was measured alone." in alone.jobs[0].caveats
    assert "Warmup: 2  |  Iterations: 7" in fleet.log(alone.id)
    assert compiled(fleet.log(alone.id)) == ["tinyblas", "runner"]

    # A fork slows every model, and leaves the largest no room. Meanwhile a dependency moves on.
    repo.write(team.edited(SESSION, "kPassesPerLayer = 1", "kPassesPerLayer = 20"))
    head = repo.commit(team.edited(SESSION, "1 << 20", "1 << 16"), branch="change")
    repo.git("checkout", "--quiet", "main")
    tip = repo.commit(team.edited("cmake/dependencies.cmake", "include(", "# Newer.\ninclude("))
    remote.push("main", tip)
    team.send(remote.open_pull(head, fork=True))
    team.report("Waiting for a maintainer's approval.")

    # Write permission is not enough: the allow list decides.
    team.say("/runbenchmark", login="maintainer")
    refused = team.last_comment_id
    assert team.states() == ["succeeded", "awaiting_approval"]
    team.say("/runbenchmark", login="gpu-maintainer")
    run = fleet.wait(team.runs()[-1].id)
    comment = team.report("The gate fails.")
    assert (remote.reactions(refused), remote.reactions(team.last_comment_id)) == ([], ["eyes"])

    assert (run.base.sha, run.head.sha, run.trusted) == (tip, head, False)
    assert [plan.timeout_seconds for plan in team.plans(run.id)] == [120 * 60]
    log = fleet.log(run.id)
    assert log.count("nvidia-smi found GPU-l40s") == 2
    assert "Cache build/_deps of head: the same key" in log
    assert "Cache build/_deps of base: the latest, of another key" in log
    assert compiled(log) == ["runner", "runner"]
    [job] = team.shown(run.id)["jobs"]
    assert (job["gate"], job["executor"]) == ("failed", "container")
    assert {row["name"]: row["verdict"] for row in job["benchmarks"] if row["primary"]} == {
        "mlp_w256_l2": "failed",
        "mlp_w32_l4": "regressed",
        "mlp_w64_l2": "regressed",
    }

    assert team.ours() == [comment]
    assert "approval" in comment.history[0]
    check = remote.check_runs(head)[-1]
    assert check.conclusion == "failure"
    summary = fleet.ctl("runs", "show", run.id, "--markdown").stdout
    for markdown in (comment.body, check.summary, summary):
        assert "| **failed** | `mlp_w256_l2` |" in markdown
        assert "| **regressed** | `mlp_w32_l4` |" in markdown
        assert markdown.count("Warmup: 5  |  Iterations: 100") == 2

    fleet.ctl("runs", "artifacts", run.id, f"--download={tmp_path / 'raw'}")
    assert "\nmlp_w256_l2 " in (tmp_path / "raw/base/benchmark.txt").read_text()
    # What a crash prints could spoil the table, so it stays out of it.
    raw = (tmp_path / "raw/head/benchmark.txt").read_text()
    assert re.findall(r"mlp_\w+", raw) == ["mlp_w32_l4", "mlp_w64_l2"]
    assert "[ERROR] mlp_w256_l2" in comment.body

    # A branch of the team's own waits too. Its build never ends, so the limit is cut short.
    remote.push("main", repo.commit(team.edited(".benchfleet.yml", "120m", "3s")))
    endless = "execute_process(COMMAND sleep infinity)\noption("
    hangs = repo.commit(team.edited("CMakeLists.txt", "option(", endless), branch="hangs")
    team.send(remote.open_pull(hangs, branch="hangs"))
    assert team.states()[-1] == "awaiting_approval"
    team.say("/runbenchmark", login="lead-maintainer", number=2)
    run = fleet.wait(team.runs()[-1].id)
    assert (run.state, run.trusted) == (pb.STATE_TIMED_OUT, True)
    assert "timeout of 3s" in team.report("Could not measure: timed out", number=2).body
    assert remote.check_runs(hangs)[-1].conclusion == "timed_out"
