"""From a finished run to its branch and to the Hub, through the outbox."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.hub import FakeHub
from tests.support.programs import benchctl, until
from tests.support.repos import ONCE, Repo, suite_file

APPEND = 'echo "$INPUT_N" >> "$BENCH_PUBLISHED/list.txt"'


def files_on(repo, branch):
    return repo.git("ls-tree", "-r", "--name-only", branch).split("\n")


def test_a_run_publishes_its_site_and_the_teams_files(fleet, repo):
    publish = {
        "branch": "gh-pages",
        "path": "perf",
        "files": [{"from": "out", "to": "raw/{matrix.size}/"}],
        "message": "Results of {inputs.what}",
        "author": "Bench Bot <bot@example.invalid>",
        "signoff": True,
    }
    repo.with_change(
        build="mkdir -p out/deep; echo $MATRIX_SIZE > out/deep/a.txt; [ $MATRIX_SIZE != crashed ]",
        artifacts="out",
        matrix={"size": ["s", "crashed"]},
        inputs={"what": "$(all)"},
        publish=publish,
    )
    repo.git("branch", "-f", "main", "change")
    name = fleet.add(repo)
    run = fleet.published(fleet.submit(name, head="main"))

    files = set(files_on(repo, "gh-pages"))
    charts = {f"perf/bench/{c}-{t}.svg" for c in ("latency", "race") for t in ("light", "dark")}
    assert charts | {"perf/index.html", "perf/bench/badge.svg"} <= files
    assert [each for each in files if each.startswith("raw/")] == ["raw/s/deep/a.txt"]
    results = json.loads(repo.git("show", f"gh-pages:perf/runs/{run.id}.json"))
    assert results["jobs"][0]["benchmarks"][0]["verdict"] == "regressed"
    assert repo.git("log", "--format=%P|%an|%B", "gh-pages") == (
        "|Bench Bot|Results of $(all)\n\nSigned-off-by: Bench Bot <bot@example.invalid>"
    )

    assert "Published to branch gh-pages." in fleet.ctl("publish", run.id).stderr
    assert repo.git("rev-list", "--count", "gh-pages") == "1"


def test_neither_another_branch_nor_an_older_commit_replaces_what_was_published(fleet, repo):
    publish = {"branch": "res", "site": False, "files": {"from": "values", "to": "latest"}}
    keys = {"artifacts": "values", "sides": "head", "measure": ONCE}
    repo.with_change(**keys, publish=publish)
    older = repo.git("rev-parse", "main")
    repo.git("branch", "-f", "main", "change")
    repo.commit({".benchfleet.yml": suite_file(**keys, publish=publish | {"branch": "main"})})
    name = fleet.add(repo)
    for head in ("main", older):
        fleet.published(fleet.submit(name, head=head))

    assert not fleet.wait(fleet.submit(name, head="change")).publications
    assert "parse 150" in repo.git("show", "res:latest")
    assert "latest" not in files_on(repo, "main")


def test_an_older_commit_replaces_the_files_that_no_later_one_wrote(fleet, repo):
    repo.with_change(
        build='git log -1 --format=%H > out; [ "$MATRIX_KIND" != "$INPUT_BROKEN" ]',
        artifacts="out",
        sides="head",
        measure=ONCE,
        matrix={"kind": ["a", "b"]},
        inputs={"broken": "none"},
        publish={"branch": "res", "site": False, "files": {"from": "out", "to": "{matrix.kind}"}},
    )
    first, second, third = repo.git("rev-parse", "change"), repo.commit(), repo.commit()
    repo.git("branch", "-f", "main", "change")
    name = fleet.add(repo)
    for head, broken in [(first, "none"), (third, "b"), (second, "none")]:
        fleet.published(fleet.submit(name, head=head, inputs={"broken": broken}))

    assert [repo.git("show", f"res:{kind}") for kind in "ab"] == [third, second]


def test_commits_that_were_pushed_away_hold_nothing_back(fleet, repo):
    publish = {"branch": "res", "site": False, "files": {"from": "values", "to": "latest"}}
    repo.with_change(artifacts="values", sides="head", measure=ONCE, publish=publish)
    name, shorter = fleet.add(repo), repo.git("rev-parse", "main")
    for tip in ("change", shorter):
        repo.git("branch", "-f", "main", tip)
        fleet.published(fleet.submit(name, head="main"))

    assert "parse 100" in repo.git("show", "res:latest")


def test_the_site_shows_no_suite_that_keeps_off_it_and_names_no_machine(fleet, repo):
    usual = {"run": "bash harness.sh", "results": {}, "sides": "head", "measure": ONCE}
    suites = {
        "internal": usual | {"publish": {"branch": "pages", "site": False}},
        "shown": usual | {"publish": {"branch": "pages"}},
    }
    repo.with_change(base={".benchfleet.yml": json.dumps({"version": 1, "suites": suites})})
    name = fleet.add(repo)
    *_, run = (fleet.published(fleet.submit(name, head="main", suite=each)) for each in suites)

    assert not [each for each in files_on(repo, "pages") if "internal" in each]
    page, results, history = (
        repo.git("show", f"pages:bench/{each}")
        for each in ("shown/index.html", f"runs/{run.id}.json", "shown/history.json")
    )
    attempt = run.jobs[0].attempts[0]
    assert attempt.hardware.cpu_model in page
    assert f"on {attempt.agent}" not in page
    for private in (attempt.agent, attempt.hardware.hostname, run.submitted_by):
        assert f'"{private}"' not in results + history


def test_twelve_runs_that_collect_into_one_file_lose_nothing(new_fleet, repo, tmp_path):
    fleet = new_fleet()
    repo.with_change(
        sides="head",
        measure=ONCE,
        inputs={"n": 0},
        collect=APPEND,
        publish={"branch": "results", "site": False},
    )
    remote = tmp_path / "remote.git"
    repo.git("clone", "--quiet", "--bare", repo.path, remote)
    name = fleet.client.add_repository("r", str(remote)).name
    ids = [fleet.submit(name, head="main", inputs={"n": str(n)}) for n in range(12)]
    colleague = Repo(tmp_path / "colleague")

    def push_meanwhile():
        for n in range(5):
            until(lambda n=n: fleet.client.run(ids[2 * n]).HasField("finished_at"))
            pushed = False
            while not pushed:
                if colleague.git("ls-remote", remote, "results"):
                    colleague.git("fetch", "--quiet", remote, "results")
                    colleague.git("reset", "--quiet", "--hard", "FETCH_HEAD")
                colleague.commit({f"theirs-{n}": "kept"})
                push = ["git", "push", "--quiet", remote, "HEAD:refs/heads/results"]
                pushed = not subprocess.run(
                    push, cwd=colleague.path, capture_output=True
                ).returncode

    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(push_meanwhile)
        for agent in "ab":
            fleet.start_agent(agent, "--share-machine")
        runs = [fleet.published(each) for each in ids]
        pushing.result()

    repo.git("fetch", "--quiet", remote, "results:results")
    assert sorted(map(int, repo.git("show", "results:list.txt").split())) == list(range(12))
    assert files_on(repo, "results") == ["list.txt", *(f"theirs-{n}" for n in range(5))]
    assert {run.state for run in runs} == {pb.STATE_SUCCEEDED}


def test_the_hub_gets_one_commit_after_an_outage_and_only_with_its_secret(new_fleet, repo):
    with FakeHub() as hub:
        theirs = hub.add_repository("acme/relu", "kernel", {"README.md": "# ReLU\n"})
        fleet = new_fleet(env={"HF_ENDPOINT": hub.url})
        fleet.start_agent("box")
        publish = {"hub": "acme/{inputs.kernel}", "type": "kernel"}
        name = fleet.add(repo.with_change(inputs={"kernel": "relu"}, publish=publish))
        repo.git("branch", "-f", "main", "change")
        run_id = fleet.wait(fleet.submit(name, head="main")).id

        fleet.ctl("publish", run_id).refused(3, f"benchctl secrets set {name} HF_TOKEN")
        assert f"{run_id} to Hub kernel acme/relu" in fleet.ctl("github", "outbox").stdout
        hub.down = True
        fleet.set_secret(name, "HF_TOKEN", hub.token)
        until(lambda: hub.requests)
        hub.down = False
        until(
            lambda: fleet.client.run(run_id).publications[0].state == pb.PUBLICATION_STATE_PUBLISHED
        )

    assert len(theirs.commits) == 2
    readme = theirs.files["README.md"].decode()
    assert (readme.startswith("# ReLU\n"), readme.count("Performance\n")) == (True, 1)
    assert "media/benchfleet/latency-dark.svg" in readme
    assert b"<svg" in theirs.files["media/benchfleet/latency-dark.svg"]


def test_a_run_that_failed_neither_replaces_the_hubs_figures_nor_holds_back_older_ones(
    new_fleet, repo
):
    with FakeHub() as hub:
        theirs = hub.add_repository("acme/relu", "model", {})
        fleet = new_fleet(env={"HF_ENDPOINT": hub.url})
        fleet.start_agent("box")
        repo.with_change(build="test ! -e broken", measure=ONCE, publish={"hub": "acme/relu"})
        older = repo.git("rev-parse", "change")
        repo.commit({"broken": ""})
        repo.commit({"broken": None})
        repo.git("branch", "-f", "main", "change")
        name = fleet.add(repo)
        fleet.set_secret(name, "HF_TOKEN", hub.token)

        without_a_base = fleet.published(fleet.submit(name, head="main"))
        assert without_a_base.jobs[0].comparison.findings
        assert "README.md" not in theirs.files
        fleet.published(fleet.submit(name, head=older))

    assert older[:10] in theirs.files["README.md"].decode()


def test_only_a_trusted_run_that_has_ended_can_be_published(new_fleet, repo):
    fleet = new_fleet()
    name = fleet.add(repo.with_change(measure=ONCE, publish={"branch": "pages", "site": False}))
    run_id = fleet.submit(name, head=repo.pull_request())
    trusted = fleet.submit(name, head="main")
    fleet.ctl("publish", trusted).refused(2, "is queued")
    fleet.start_agent("willing", "--allow-untrusted")

    assert not fleet.wait(run_id).publications
    fleet.ctl("publish", run_id, "--branch=x").refused(2, "on no branch")
    fleet.wait(trusted)
    fleet.ctl("publish", trusted, "--branch=x", "--hub=a/b").refused(2, "one of the two")
    submitter = fleet.new_token("submit")
    fleet.ctl("publish", trusted, "--branch=main", BENCHFLEET_TOKEN=submitter).refused(2, "admin")
    assert repo.git("branch", "--format=%(refname:short)") == "main"


def test_compare_writes_a_report_and_publishes_nothing(repo, tmp_path):
    repo.with_change(publish={"branch": "pages"})
    result = benchctl("compare", "main", "change", f"--report={tmp_path / 'report'}", cwd=repo.path)
    assert result.code == 1
    assert "1 regressed" in (tmp_path / "report/index.html").read_text()
    assert (tmp_path / "report/race-dark.svg").exists()
    assert "pages" not in repo.git("branch")

    (tmp_path / "report/mine.svg").touch()
    repo.commit({"harness.sh": "exit 1"})
    benchctl("compare", "main", "change", f"--report={tmp_path / 'report'}", cwd=repo.path)
    assert {each.stem for each in (tmp_path / "report").glob("*.svg")} == {"badge", "mine"}
