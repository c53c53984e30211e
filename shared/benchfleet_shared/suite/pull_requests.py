"""The suite file of a pull request. A change may say what to run, but not by which rules."""

from typing import Any

import yaml

from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.suite.document import YamlDocument
from benchfleet_shared.text.clean import clean_text
from benchfleet_shared.text.decode import decode

KEYS_FROM_HEAD = ("build", "run", "supported_if", "artifacts")


def with_head_commands(target: bytes, head: bytes) -> bytes:
    """The target branch's suite file with head's commands, aliases and new suites.

    Both files must be valid.
    """
    file, proposed = _values(target), _values(head)["suites"]
    if len(file["suites"]) == 1:
        file["default"] = next(iter(file["suites"]))  # A suite that head adds does not replace it.
    for name, own in proposed.items():
        suite = file["suites"].setdefault(name, own)
        for key in (each.replace("_", "-") for each in KEYS_FROM_HEAD):
            if key in own:
                suite[key] = own[key]
            else:
                suite.pop(key, None)
        if aliases := own.get("aliases", {}) | suite.get("aliases", {}):
            suite["aliases"] = aliases
    return yaml.safe_dump(file, allow_unicode=True, sort_keys=False).encode()


def _values(data: bytes) -> Any:
    return YamlDocument.parse(clean_text(decode(data, SUITE_FILE)), SUITE_FILE).value
