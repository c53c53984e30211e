"""Records a release's fixtures with that release's own code.

    python -m tests.compatibility.record VERSION COMMIT

It fills `releases/VERSION`. `files/suite.yml` and `files/config.toml` there are written by hand:
they start as copies of the previous release's, and the recording stops until they use every key.
"""

import contextlib
import gzip
import io
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path

import yaml

from tests.compatibility import interface, scenario
from tests.compatibility.documents import fields_of
from tests.compatibility.releases import (
    AGENT,
    HERE,
    RELEASES,
    ROOT,
    Installation,
    Release,
    extract_source,
    parse_output,
    python_path,
)
from tests.support.programs import benchctl, run
from tests.support.repos import Repo

PROGRAMS = {
    "benchctl": "benchctl",
    "agent": "benchfleet-agent",
    "coordinator": "benchfleet-coordinator",
}


def main(version, revision):
    release = Release(HERE / "releases" / version)
    files = release.folder / "files"
    if not files.exists():
        shutil.copytree(RELEASES[-1].folder / "files", files)
    commit = Repo(ROOT).git("rev-parse", f"{revision}^{{commit}}")
    with tempfile.TemporaryDirectory(prefix="release-", dir="/tmp") as temporary:
        folder = Path(temporary)
        source = folder / "source"
        assert extract_source(commit, source)
        _use_only(source, folder / "home")
        listing = _static_interface(source, files)
        _record_data(release, commit, folder / "recording")
        _record_outputs(release, source, folder / "replay")
        with Installation(release, folder / "routes") as installation:
            listing |= _http_interface(installation, source)
        _save(release, "interface", listing)
        stubs = subprocess.check_output([sys.executable, "-P", HERE / "protocol.py"])
        (release.folder / "protocol.binpb").write_bytes(stubs)
    _check_for_private_details(release)


def _use_only(source, home):
    """Makes every program that starts from here on run `source`, without the user's settings."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(python_path(source), PATH=path, HOME=str(home), LANG="C.UTF-8")
    for role in ("AUTHOR", "COMMITTER"):
        os.environ[f"GIT_{role}_NAME"] = "test"
        os.environ[f"GIT_{role}_EMAIL"] = "test@example.invalid"


def _save(release, name, document):
    """Writes JSON with a line for each entry of each section, which keeps diffs readable."""

    def section(value):
        if isinstance(value, dict):
            lines = [f"{json.dumps(key)}: {json.dumps(each)}" for key, each in value.items()]
            return "{\n  " + ",\n  ".join(lines) + "\n }"
        if isinstance(value, list):
            return "[\n  " + ",\n  ".join(map(json.dumps, value)) + "\n ]"
        return json.dumps(value)

    sections = [f" {json.dumps(key)}: {section(value)}" for key, value in document.items()]
    (release.folder / f"{name}.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


def _static_interface(source, files):
    commands = {}
    unread = list(PROGRAMS.values())
    while unread:
        command = unread.pop(0)
        subcommands, commands[command] = interface.read_help(command)
        unread += [f"{command} {name}" for name in subcommands]
    events = re.findall(
        r'(?:\blog\.(?:debug|info|warning|error|exception)|logging_failure)\(\s*"(\w+)"',
        interface.source_text(source),
    )
    return {
        "commands": commands,
        "config_keys": _config_keys(commands, files / "config.toml"),
        "suite_keys": _suite_keys(source, files / "suite.yml"),
        "log_events": sorted(set(events)),
        "migrations": interface.migration_digests(source),
    }


def _config_keys(commands, path):
    config = tomllib.loads(path.read_text())
    for section, program in PROGRAMS.items():
        variables = {each["variable"] for each in commands[program].values() if "variable" in each}
        keys = {name.removeprefix("BENCHFLEET_").lower().replace("_", "-") for name in variables}
        if missing := keys - config[section].keys():
            sys.exit(f"add {sorted(missing)} to [{section}] in {path}")
        accepted = run(program, "--version", env={"BENCHFLEET_CONFIG": str(path)})
        assert accepted.code == 0, accepted.stderr
    return {section: sorted(config[section]) for section in PROGRAMS}


def _suite_keys(source, path):
    schema = json.loads((source / "benchfleet.schema.json").read_text())
    keys = sorted(set(_keys_in_schema(schema, schema["definitions"], ())))
    document = yaml.safe_load(path.read_text())
    if missing := [".".join(key) for key in keys if not _uses(document, key)]:
        sys.exit(f"use {missing} in {path}")
    accepted = benchctl("validate", path)
    assert accepted.code == 0, accepted.stderr
    return [".".join(key) for key in keys]


def _keys_in_schema(schema, definitions, path):
    """Yields the path of each key, and of each word that a key can be set to. `*` is any name."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for word in schema.get("enum", []):
        if isinstance(word, str):
            yield (*path, word)
    forms = [*schema.get("anyOf", []), *schema.get("allOf", []), schema.get("items", {})]
    for form in filter(None, forms):
        yield from _keys_in_schema(form, definitions, path)
    for key, value in schema.get("properties", {}).items():
        yield (*path, key)
        yield from _keys_in_schema(value, definitions, (*path, key))
    if isinstance(schema.get("additionalProperties"), dict):
        yield from _keys_in_schema(schema["additionalProperties"], definitions, (*path, "*"))


def _uses(value, path):
    if not path:
        return True
    if isinstance(value, list):
        return any(_uses(item, path) for item in value)
    if isinstance(value, dict):
        return any(_uses(item, path[1:]) for key, item in value.items() if path[0] in (key, "*"))
    return path == (str(value),)


def _record_data(release, commit, folder):
    facts = scenario.populate(folder, release.folder / "files")
    _save(release, "release", {"commit": commit, **facts})
    with contextlib.closing(sqlite3.connect(folder / "coordinator/benchfleet.db")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    kept = ["benchfleet.db", "blobs", "secrets.key", "admin.token"]
    names = [*(f"coordinator/{name}" for name in kept), f"{AGENT}/credential", "repository.bundle"]
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name in names:
            archive.add(folder / name, name, filter=_without_owner)
    (release.folder / "data.tar.gz").write_bytes(gzip.compress(data.getvalue()))
    backup = (folder / "backup.tar").read_bytes()
    (release.folder / "backup.tar.gz").write_bytes(gzip.compress(backup))


def _without_owner(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _record_outputs(release, source, folder):
    runs = release.facts["runs"]
    with Installation(release, folder / "commands") as installation:

        def output_of(command):
            outcome = installation.ctl(*command.split())
            assert outcome.code == 0, outcome.stderr
            return parse_output(command, outcome)

        def result_of(command):
            outcome = installation.ctl(*command.split())
            assert outcome.code != 2 or command in scenario.REFUSED, outcome.stderr
            fields = fields_of(outcome.json) if "--json" in command else None
            return {"code": outcome.code, "fields": fields}

        outputs = {"queries": {command: output_of(command) for command in scenario.queries(runs)}}
        installation.start_agent(source=source)
        outputs["actions"] = {command: result_of(command) for command in scenario.actions(runs)}
        outputs["local"] = {command: result_of(command) for command in scenario.LOCAL}
    with Installation(release, folder / "site", accept_pushes=True) as installation:
        outputs["site"] = installation.published_site(runs["second"])
    _save(release, "outputs", outputs)


def _http_interface(installation, source):
    release = installation.release
    requests = scenario.requests(release.facts, release.load("outputs")["queries"])
    declared = re.findall(r"@(?:app|router)\.(?:get|post)\(", interface.source_text(source))
    if len(declared) != len(requests):
        sys.exit(f"the release has {len(declared)} routes; list each in scenario.requests")
    routes = {}
    with interface.Browser(installation.fleet) as browser:
        installation.ctl("repos", "list")  # A counter has no sample before the first call.
        metrics = browser.metrics()
        for route, (address, form) in requests.items():
            answer = browser.answer_to(route.split()[0], address, form)
            assert answer["status"] not in (404, 405), route
            routes[route] = {"address": address, "form": form, "answer": answer}
    return {"routes": routes, "metrics": metrics}


def _check_for_private_details(release):
    details = [ROOT, sys.prefix, socket.gethostname(), os.uname().release]
    details.append(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
    for path in filter(Path.is_file, release.folder.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for detail in details:
            # A very short host name would also match by chance in binary data.
            pattern = re.escape(str(detail)) if len(str(detail)) > 4 else f'[" ]{detail}[" ]'
            if re.search(pattern.encode(), content):
                sys.exit(f"{path} holds {detail}; keep it out of the recording")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
