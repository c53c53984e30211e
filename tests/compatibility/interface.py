"""Reads the programs' interface from outside: their help, routes, metrics and source files."""

import hashlib
import re

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.programs import run

_PACKAGES = ("agent", "benchctl", "coordinator", "shared")


def read_help(command, env=None):
    """Returns the subcommands, and each flag with its value, choices and environment variable."""
    shown = run(*command.split(), "--help", env=env)
    assert shown.code == 0, shown.stderr
    sections = dict(re.findall(r"^(\w+):\n((?: .*\n)+)", shown.stdout, re.M))
    flags = {}
    for entry in re.split(r"^  (?=-)", sections["Options"], flags=re.M)[1:]:
        heading = re.split(r"  |\n", entry)[0]
        names, value = re.fullmatch(r"((?:-[\w-]+(?:, | / )?)+)(.*)", heading).groups()
        details = {"takes_value": bool(value)}
        if "|" in value:
            details["choices"] = value.strip(" <>[]").split("|")
        if variable := re.search(r"env\s+var:\s+(\w+)", entry):
            details["variable"] = variable[1]
        flags |= dict.fromkeys(re.findall(r"-[\w-]+", names), details)
    return re.findall(r"^  (\w[\w-]*)", sections.get("Commands", ""), re.M), flags


class Browser(httpx.Client):
    """An HTTP client that is signed in to the dashboard, and sends the admin token as a bearer."""

    def __init__(self, fleet):
        headers = {"Authorization": f"Bearer {fleet.token}"}
        url = f"http://{fleet.listeners['http']}"
        super().__init__(base_url=url, headers=headers, trust_env=False, timeout=60)
        self._token = fleet.token

    def answer_to(self, method, address, form):
        """Returns the parts of the answer that a client relies on."""
        self.post("/sign-in", data={"token": self._token})
        page = self.get("/sign-in").raise_for_status().text
        address = address.replace("{stylesheet}", re.search(r'/assets/([^"]+\.css)', page)[1])
        if method == "POST":
            key = re.search(r'name="key" value="(\w+)"', page)[1]
            response = self.post(address, data={"key": key, **form})
        else:
            response = self.get(address)
        answer = {"status": response.status_code}
        if response.is_redirect:
            answer["redirects_below"] = "/".join(response.headers["location"].split("/")[:2])
        else:
            answer["type"] = response.headers["content-type"].partition(";")[0]
        if answer.get("type") == "application/json":
            answer["json"] = response.json()
        return answer

    def metrics(self):
        """Returns the type and the label names of each of benchfleet's metrics."""
        families = text_string_to_metric_families(self.get("/metrics").raise_for_status().text)
        return {
            sample.name: {"type": family.type, "labels": sorted(sample.labels)}
            for family in families
            for sample in family.samples
            if sample.name.startswith("benchfleet_")
        }


def source_text(root):
    return "\n".join(path.read_text() for path in _source_files(root, "*.py"))


def migration_digests(root):
    paths = _source_files(root, "versions/[0-9]*.py")
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def _source_files(root, pattern):
    return sorted(path for package in _PACKAGES for path in (root / package).rglob(pattern))
