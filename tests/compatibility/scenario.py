"""What a release is made to store and is asked, when its fixtures are recorded.

The tests replay the recorded commands, so a change here affects only later recordings.
"""

import os

import yaml

from tests.compatibility.releases import AGENT, REPOSITORY, SECRET, redirect_urls, refuse_pushes
from tests.support.bridge import Bridged
from tests.support.cards import Cards, card
from tests.support.programs import benchctl
from tests.support.repos import HARNESS, ONCE, Repo, values
from tests.support.waiting import until

_URL = f"file:///srv/git/{REPOSITORY}.git"
_HARNESS = {"run": "bash harness.sh", "results": {}}
_SUITES = {
    "bench": {
        **_HARNESS,
        "build": f'test "$API_KEY" = {SECRET}; echo "built $BENCH_SIDE ✓" | tee report.txt',
        "secrets": ["API_KEY"],
        "artifacts": ["report.txt"],
        "inputs": {"size": "small"},
        "runs-on": {"labels": ["fast"]},
    },
    "cells": {
        **_HARNESS,
        "matrix": {"backend": ["a", "b"]},
        "sides": {"base": {"name": "plain"}, "head": {"name": "checked", "env": {"CHECKS": "1"}}},
        "collect": {
            "run": 'test -s "$BENCH_RESULTS"; echo merged > all.txt',
            "artifacts": "all.txt",
        },
        "measure": ONCE,
    },
    # A fixed number of rounds, so that its results do not depend on the machine's speed.
    "local": {**_HARNESS, "measure": {"warmup": 0, "min-rounds": 12, "max-rounds": 12}},
    "broken": {"build": "echo no compiler; exit 1", "run": "true"},
    "published": {
        "run": "echo 1 > out.txt",
        "sides": "head",
        "artifacts": ["out.txt"],
        "publish": {"branch": "results", "site": False, "files": {"from": "out.txt", "to": "raw/"}},
        "measure": ONCE,
    },
    "gpu": {"run": "sleep 0.3", "sides": "head", "runs-on": {"gpus": 1}, "measure": ONCE},
    "unplaceable": {
        "run": "true",
        "container": "debian:12",
        "runs-on": {"labels": ["rack-2"], "gpus": {"count": 2, "model": "H100", "memory": "40GB"}},
    },
}
_HISTORY = "date,benchmark,time (ms)\n" + "".join(
    f"2024-01-{day:02},load,{100 if day <= 8 else 150}.{day % 3}\n" for day in range(1, 17)
)


def populate(folder, files):
    """Fills a coordinator in `folder`, backs it up, and writes its exports into `files`.

    Returns the tokens, run ids and URLs that it then holds.
    """
    repo = Repo(folder / "source")
    suite_file = yaml.safe_dump({"version": 1, "suites": _SUITES})
    repo.commit({".benchfleet.yml": suite_file, "harness.sh": HARNESS})
    commits = [repo.commit({"values": values(parse=ns, render=200)}) for ns in (100, 100, 80, 81)]
    repo.commit({"values": values(parse=150, render=200)}, branch="change")
    repo.git("checkout", "--quiet", "main")
    repo.git("bundle", "create", folder / "repository.bundle", "--all")
    remote = folder / "widgets.git"
    repo.git("clone", "--quiet", "--mirror", repo.path, remote)
    refuse_pushes(remote)
    os.environ.update(redirect_urls([_URL], remote))
    (files / "dated.csv").write_text(_HISTORY)
    (files / "later.csv").write_text("date,benchmark,time (ms)\n2024-02-01,load,150.5\n")
    (files / "results.json").write_text('[{"name": "parse", "unit": "ns", "value": 100}]\n')

    with Bridged(folder, "--look-every=off") as github:
        fleet = github.fleet

        def ctl(command):
            outcome = benchctl(*command.split(), env=fleet.env, cwd=files, stdin=SECRET.encode())
            assert outcome.code != 2, outcome.stderr
            return outcome

        def submit(options):
            return ctl(f"submit {REPOSITORY} {options} --json").json["id"]

        ctl(f"repos add {REPOSITORY} {_URL}")
        ctl(f"repos set {REPOSITORY} --public")
        ctl(f"secrets set {REPOSITORY} API_KEY")
        tokens = {
            name: ctl(f"tokens create --name={name} {options}").stdout.strip()
            for name, options in {
                "read": "--role=read",
                "revoked": "--role=submit",
                "join": f"--role=join --repo={REPOSITORY}",
            }.items()
        }
        ctl("tokens revoke revoked")
        ctl(f"import {REPOSITORY} dated.csv --suite=imported")

        agent = fleet.start_agent(AGENT, "--label=fast", token=tokens["join"])
        cards = Cards(folder / "cards.json").install(card("GPU-a")).env
        cards["PYTHONPATH"] += os.pathsep + os.environ["PYTHONPATH"]
        gpu_agent = fleet.start_agent("gpu-1", token=tokens["join"], env=cards)
        runs = {
            "first": submit(f"--suite=bench --head={commits[1]} --wait"),
            "second": submit(f"--suite=bench --head={commits[2]} --wait"),
            "regressed": submit("--suite=bench --head=change --input=size=large --wait"),
            **{
                suite: submit(f"--suite={suite} --head=main --wait")
                for suite in ("cells", "broken", "published", "gpu")
            },
        }
        agent.close()
        gpu_agent.close()
        runs["cancelled"] = submit("--suite=bench --head=change")
        ctl(f"runs cancel {runs['cancelled']}")
        runs["unplaceable"] = submit("--suite=unplaceable --head=main")
        runs["queued"] = submit("--suite=bench --head=main")

        github.send(github.remote.open_pull(github.prepare(), fork=True))
        until(lambda: github.ours() and len(github.outbox()) == 1)
        runs["fork"] = github.runs()[-1].id
        [[log_key]] = fleet.sql("SELECT log_key FROM triggers")

        (files / "export.csv").write_bytes(ctl(f"export {REPOSITORY}").raw)
        (files / "export.json").write_bytes(ctl(f"export {REPOSITORY} --json").raw)
        (files / "samples.csv").write_bytes(ctl(f"runs samples {runs['regressed']}").raw)
        ctl(f"backup {folder / 'backup.tar'}")
        urls = [_URL, github.remote.clone_url]
    return {"tokens": tokens, "runs": runs, "urls": urls, "log_key": log_key}


def queries(runs):
    """Returns the commands that print stored data and change nothing."""
    return [
        "runs list --json",
        *(f"runs show {runs[name]} --json" for name in ("regressed", "unplaceable")),
        *(f"runs samples {runs[name]} --json" for name in ("regressed", "gpu")),
        f"runs samples {runs['regressed']}",
        f"runs artifacts {runs['regressed']} --json",
        f"logs {runs['regressed']}",
        "agents list --json",
        "agents show gpu-1 --json",
        "repos list --json",
        "tokens list --json",
        f"secrets list {REPOSITORY} --json",
        f"history {REPOSITORY} --json",
        f"history {REPOSITORY} * --json",
        f"export {REPOSITORY} --json",
        f"export {REPOSITORY}",
        "audit --json",
        "github deliveries --json",
        "github outbox --json",
    ]


REFUSED = ["runs show no-such-run"]


def actions(runs):
    """Returns the commands that change a fleet with one agent, in the order in which they run."""
    return [
        f"runs show {runs['queued']} --wait --json",
        f"submit {REPOSITORY} --suite=bench --head=change --input=size=large --wait --json",
        f"runs retry {runs['cells']} --wait --json",
        f"submit {REPOSITORY} --suite=broken --head=change --wait --json",
        f"submit {REPOSITORY} --suite=unplaceable --head=change --json",
        f"runs cancel {runs['unplaceable']} --json",
        f"runs approve {runs['fork']} --json",
        f"publish {runs['published']} --no-wait --json",
        f"import {REPOSITORY} later.csv --suite=imported --json",
        f"repos add other {_URL} --json",
        "repos set other --public",
        "secrets set other API_KEY",
        "secrets remove other API_KEY",
        "repos remove other",
        "tokens create --role=submit --name=other --json",
        "tokens revoke other",
        "agents drain gpu-1",
        "agents resume gpu-1",
        "agents remove gpu-1",
        "backup ../another.tar",
        *REFUSED,
    ]


LOCAL = [
    "validate suite.yml --json",
    "parse results.json --json",
    "analyze samples.csv --json",
    "doctor --json",
    "compare main origin/change --suite=local --json",
    "calibrate main --suite=local --json",
]


def requests(facts, printed):
    """Returns an address and a form for each route. Every object in an address exists."""
    runs = facts["runs"]
    run = f"/runs/{runs['regressed']}"
    job = f"{run}/jobs/" + printed[f"runs show {runs['regressed']} --json"]["jobs"][0]["id"]
    series = printed[f"history {REPOSITORY} --json"][0]["id"]
    repository = f"/repos/{REPOSITORY}"
    pages = {
        "/healthz": "/healthz",
        "/readyz": "/readyz",
        "/metrics": "/metrics",
        "/": "/",
        "/sign-in": "/sign-in",
        "/queue": "/queue",
        "/agents": "/agents",
        "/assets/VERSION/NAME": "/assets/{stylesheet}",
        "/repos/NAME": repository,
        "/repos/NAME/-/trends": f"{repository}/-/trends",
        "/repos/NAME/-/scoreboard": f"{repository}/-/scoreboard",
        "/repos/NAME/-/start": f"{repository}/-/start",
        "/series/ID": f"/series/{series}",
        "/runs/RUN": run,
        "/runs/RUN/jobs/JOB": job,
        "/runs/RUN/jobs/JOB/log": f"{job}/log",
        "/runs/RUN/jobs/JOB/log.txt": f"{job}/log.txt",
        "/runs/RUN/jobs/JOB/log.json": f"{job}/log.json?after=0",
        "/runs/RUN/jobs/JOB/artifacts/PATH": f"{job}/artifacts/head/report.txt",
    }
    return {
        **{f"GET {route}": (address, {}) for route, address in pages.items()},
        "POST /repos/NAME/-/start": (f"{repository}/-/start", {"suite": "bench", "head": "main"}),
        "POST /runs/RUN/retry": (f"{run}/retry", {}),
        "POST /runs/RUN/approve": (f"/runs/{runs['fork']}/approve", {}),
        "POST /runs/RUN/cancel": (f"/runs/{runs['fork']}/cancel", {}),
        # After the cancel, since this answer ends only when its run has.
        "GET /runs/RUN/log": (f"/runs/{runs['fork']}/log?key={facts['log_key']}", {}),
        "POST /webhooks/github": ("/webhooks/github", {}),
        "POST /sign-in": ("/sign-in", {"token": facts["tokens"]["read"], "next": "/queue"}),
        "POST /sign-out": ("/sign-out", {}),
    }
