"""Chooses a Node project's package manager by its lock file."""

import re
from typing import NamedTuple

from benchfleet_shared.harnesses.project import Project, cd_prefix, folder_of

_LOCKS = ("pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json")
_PNPM_FOR_LOCK_VERSION = {"5": 7, "6": 8}
_PNPM_FOR_OLD_NODE = 10


class PackageManager(NamedTuple):
    """The commands of npm, pnpm, Yarn or Bun."""

    command: str
    install: str
    """Installs the dependencies, when run at the project's root."""
    runner: str
    """Starts a program of an installed package."""


def package_manager(project: Project, manifest: str) -> PackageManager:
    lock = project.nearest(manifest, *_LOCKS)
    folder = folder_of(lock or manifest)
    enter = cd_prefix(folder)
    name = lock.rpartition("/")[2] if lock else None
    if lock is None or name == "package-lock.json":
        command, install, runner = "npm", "ci" if lock else "install", "npx"
    else:
        pinned = re.search(
            r'"packageManager"\s*:\s*"(\w+@[\w.-]+)', project.text(f"{folder}/package.json")
        )
        ways, install = _candidate_commands(name or "", project.text(lock), pinned and pinned[1])
        project.progress(f"Looking for the package manager of {lock}")
        # For `--version`, pnpm ignores the option that keeps it from switching versions.
        probe, start = ("store path", "exec") if name == "pnpm-lock.yaml" else ("--version", "run")
        command = next((way for way in ways if project.run(f"{enter}{way} {probe}").ok), ways[0])
        runner = f"{command} {start}"
    installing = f"{enter}{command} {install}"
    return PackageManager(command, f"({installing})" if enter else installing, runner)


def _candidate_commands(lock_name: str, lock: str, pinned: str | None) -> tuple[list[str], str]:
    """The commands to try, best first, and the arguments that install what the lock names."""
    frozen = "install --frozen-lockfile"
    if lock_name == "pnpm-lock.yaml":
        lock_version = re.search(r"lockfileVersion: '?(\d+)", lock)
        major = _PNPM_FOR_LOCK_VERSION.get(lock_version[1] if lock_version else "")
        # The pinned version may need a newer Node, and pnpm would switch to it by itself.
        staying = "--config.manage-package-manager-versions=false"
        fallback = f"npx --yes pnpm@{major or _PNPM_FOR_OLD_NODE} {staying}"
        exact = [f"npx --yes {pinned}"] if pinned and pinned.startswith("pnpm@") else []
        return [*([] if major else ["pnpm"]), *exact, fallback], frozen
    if lock_name != "yarn.lock":
        return ["bun", "npx --yes bun"], frozen
    if "__metadata:" in lock:
        berry = "npx --yes --package=@yarnpkg/cli-dist yarn"
        return ["yarn", "corepack yarn", berry], "install --immutable"
    return ["yarn", "npx --yes yarn@1"], frozen
