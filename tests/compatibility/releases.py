"""The recorded releases, and a coordinator that runs on the data of one."""

import contextlib
import csv
import gzip
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from tests.compatibility.documents import lost_fields, lost_values
from tests.support.programs import Fleet, benchctl, run
from tests.support.repos import Repo

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
REPOSITORY = "widgets"
AGENT = "cpu-1"
SECRET = "not-a-real-secret"


@dataclass(frozen=True)
class Release:
    """One folder of `releases/`, which `record.py` fills."""

    folder: Path

    def __str__(self):
        return self.folder.name

    def load(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    @property
    def facts(self):
        """The commit, and the tokens, run ids and repository URLs in the recorded data."""
        return self.load("release")

    @property
    def interface(self):
        return self.load("interface")


RELEASES = [Release(folder) for folder in sorted((HERE / "releases").iterdir())]


def extract_source(commit, folder):
    """Writes a commit's programs into `folder`. Returns False if this checkout lacks the commit."""
    paths = ["agent", "benchctl", "coordinator", "shared", "benchfleet.schema.json"]
    archive = subprocess.run(["git", "archive", commit, *paths], cwd=ROOT, capture_output=True)
    if archive.returncode != 0:
        return False
    _extract(archive.stdout, folder)
    return True


def _extract(archive, folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "--no-same-owner", "-C", folder], input=archive, check=True)


def python_path(source=None):
    """Returns variables that run the programs in `source`, or today's, on the example machine."""
    if not source:
        return {"PYTHONPATH": str(HERE / "machine")}
    packages = [source / each for each in ("", "shared", "coordinator", "agent")]
    return {
        "PYTHONPATH": os.pathsep.join(map(str, [HERE / "machine", *packages])),
        # This also keeps `benchctl` from being forked from a process that holds today's code.
        "PYTHONDONTWRITEBYTECODE": "",
    }


def redirect_urls(urls, remote):
    """Returns variables that make git use the folder `remote` for each of `urls`."""
    config = remote.with_suffix(".gitconfig")
    config.write_text(f'[url "{remote}"]\n' + "".join(f"insteadOf = {url}\n" for url in urls))
    return {"GIT_CONFIG_GLOBAL": str(config)}


def refuse_pushes(remote):
    """Makes a bare repository refuse pushes, which keeps publications pending."""
    hook = remote / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)


def parse_output(command, outcome):
    return outcome.json if "--json" in command else outcome.stdout


def _csv_rows(text):
    return list(csv.DictReader(text.splitlines()))


def _postpone_the_outbox(folder, options):
    """The recorded messages are days old, so one more failed try would make it give them up."""
    given = (each.partition("=")[2] for each in options if each.startswith("--database-url="))
    url = next(given, f"sqlite:///{folder}/coordinator/benchfleet.db")
    engine = sa.create_engine(
        url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool
    )
    with engine.begin() as connection:
        connection.execute(
            sa.text(
                "UPDATE outbox SET due_at = '2999-01-01 00:00:00.000000' WHERE due_at IS NOT NULL"
            )
        )


class Installation(contextlib.ExitStack):
    """A coordinator on a copy of a release's data folder, or on its restored backup.

    `benchctl` runs in a clone of the measured repository, which also holds the release's files.
    """

    def __init__(self, release, folder, *options, from_backup=False, accept_pushes=False):
        super().__init__()
        self.release = release
        _extract(gzip.decompress((release.folder / "data.tar.gz").read_bytes()), folder)
        self.remote = folder / "remote.git"
        self.clone = folder / "clone"
        git = Repo(folder / "scratch").git
        git("clone", "--quiet", "--mirror", folder / "repository.bundle", self.remote)
        git("clone", "--quiet", "--branch=main", self.remote, self.clone)
        shutil.copytree(release.folder / "files", self.clone, dirs_exist_ok=True)
        if not accept_pushes:
            refuse_pushes(self.remote)
        self._git_env = redirect_urls(release.facts["urls"], self.remote)
        if from_backup:
            self._restore(folder, options)
        if not accept_pushes:
            _postpone_the_outbox(folder, options)
        listen = ["--http-listen=127.0.0.1:0", "--look-every=off"]
        self.fleet = self.enter_context(Fleet(folder, *listen, *options, env=self._git_env))

    def _restore(self, folder, options):
        data_dir = folder / "coordinator"
        (data_dir / "benchfleet.db").unlink()
        shutil.rmtree(data_dir / "blobs")
        backup = folder / "backup.tar"
        backup.write_bytes(gzip.decompress((self.release.folder / "backup.tar.gz").read_bytes()))
        restored = run(
            "benchfleet-coordinator", "--data-dir", data_dir, "--restore", backup, *options
        )
        assert restored.code == 0, restored.stderr

    def start_agent(self, name=AGENT, source=None):
        """Under the default name it has the recorded credential; under another it joins."""
        env = self._git_env | python_path(source)
        join_token = self.release.facts["tokens"]["join"]
        return self.fleet.start_agent(name, "--label=fast", token=join_token, env=env)

    def ctl(self, *arguments, env=None):
        env = self.fleet.env | (env or {})
        if "doctor" in arguments:  # Or it would try the machine's own container engine.
            env["BENCHFLEET_EXECUTOR"] = "process"
        return benchctl(*arguments, env=env, cwd=self.clone, stdin=SECRET.encode())

    def lost_data(self, source=None):
        """Repeats the release's queries, and returns a line for each value that differs."""
        lost = []
        for command, old in self.release.load("outputs")["queries"].items():
            outcome = self.ctl(*command.split(), env=source and python_path(source))
            assert outcome.code == 0, f"{command}: {outcome.stderr}"
            new = parse_output(command, outcome)
            if command.startswith(("export", "runs samples")) and "--json" not in command:
                old, new = _csv_rows(old), _csv_rows(new)
            if command.startswith("audit"):
                new = new[-len(old) :]  # A restore adds an entry.
            # The coordinator keeps trying to send what is in its outbox.
            ignore = ["tries", "error"] if command.startswith("github outbox") else []
            lost += [f"{command}: {line}" for line in lost_values(old, new, ignore=ignore)]
        return lost

    def replay(self, section, source=None):
        """Repeats the release's commands, and returns a line for each exit code or field lost."""
        lost = []
        for command, old in self.release.load("outputs")[section].items():
            outcome = self.ctl(*command.split(), env=source and python_path(source))
            if outcome.code != old["code"]:
                lost.append(
                    f"{command}: exit code {outcome.code}, not {old['code']}: {outcome.stderr}"
                )
            elif old["fields"]:
                lost += [f"{command}: {line}" for line in lost_fields(old["fields"], outcome.json)]
        return lost

    def published_site(self, run_id):
        """Publishes a run's site. Returns its files by name: JSON parsed, and None for the rest."""
        published = self.ctl("publish", run_id, "--branch=site")
        assert published.code == 0, published.stderr
        git = Repo(self.clone).git
        git("fetch", "--quiet", "origin", "site")
        names = git("ls-tree", "-r", "--name-only", "FETCH_HEAD").splitlines()
        return {
            name: json.loads(git("show", f"FETCH_HEAD:{name}")) if name.endswith(".json") else None
            for name in names
            if "/assets/" not in name
        }
