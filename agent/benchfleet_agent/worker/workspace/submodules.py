"""Fetches submodules, without lending the agent's access to an untrusted commit."""

import dataclasses
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchfleet_agent.errors import InterruptedAttemptError, JobFailedError
from benchfleet_agent.mirrors import Wanted, fetch
from benchfleet_shared.git.command import Git, is_local
from benchfleet_shared.git.mirror import Mirror
from benchfleet_shared.git.submodules import Submodule, submodules_at

_ANONYMOUS = {
    "GIT_ALLOW_PROTOCOL": "http:https",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ASKPASS": "",
    "HOME": os.devnull,  # For .netrc.
    "GIT_CONFIG_COUNT": "2",
    "GIT_CONFIG_KEY_0": "credential.helper",
    "GIT_CONFIG_VALUE_0": "",
    "GIT_CONFIG_KEY_1": "http.followRedirects",
    "GIT_CONFIG_VALUE_1": "false",
}


@dataclass(frozen=True)
class SubmoduleSource:
    """The rules for where a job's submodules may be fetched from."""

    repository: Mirror
    mirrors: Git
    trusted: bool
    allowed_hosts: Collection[str]
    workspace: Path
    whole_mirrors: bool

    def find(self, submodule: Submodule, parent_url: str) -> Mirror:
        if is_local(submodule.url) and not is_local(parent_url):
            raise JobFailedError(
                f"submodule {submodule.path} points at a path on the agent; give it a URL"
            )
        if self.trusted or submodule.url in self._urls_on_default_branch:
            return self._fetch(submodule, self.mirrors)
        hosts = sorted({*self.allowed_hosts, *filter(None, [_host(self.repository.url)])})
        if (
            not submodule.url.startswith(("http://", "https://"))
            or _host(submodule.url) not in hosts
        ):
            allowed = f" or an https URL on {' or '.join(hosts)}" if hosts else ""
            raise JobFailedError(
                f"submodule {submodule.path} of an untrusted commit is not from an allowed host; "
                f"use a URL that the default branch uses{allowed}, or see --submodule-host"
            )
        # Not into the agent's own mirrors, which hold commits that need its credentials.
        anonymous = dataclasses.replace(self.mirrors, directory=self.workspace, env=_ANONYMOUS)
        try:
            return self._fetch(submodule, anonymous)
        except InterruptedAttemptError as error:
            self.mirrors.raise_if_cancelled()
            raise JobFailedError(f"{error}, with no credentials") from error

    def _fetch(self, submodule: Submodule, mirrors: Git) -> Mirror:
        return fetch(submodule.url, Wanted([submodule.commit]), mirrors, whole=self.whole_mirrors)

    @cached_property
    def _urls_on_default_branch(self) -> set[str]:
        git, url = self.repository.git, self.repository.url
        tip = git.commit("HEAD")
        return {each.url for each in submodules_at(git, tip, url)} if tip else set()


def _host(url: str) -> str | None:
    """The host and port; None unless the URL is so simple that git must read it the same way."""
    plain = re.match(r"https?://([\w.-]+(?::\d+)?)/|(?:ssh://)?[\w-]+@([\w.-]+)[:/]", url, re.ASCII)
    return plain and (plain[1] or plain[2]).lower()
