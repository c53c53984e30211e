"""The submodules that a commit records."""

import posixpath
import re
from dataclasses import dataclass

from benchfleet_shared.git.command import Git
from benchfleet_shared.model.plan import SubmodulesPlan

_GITLINK = "160000"


@dataclass(frozen=True)
class Submodule:
    """A submodule, at the commit that its parent records."""

    name: str
    path: str
    url: str
    commit: str


def submodules_at(
    git: Git, commit: str, parent_url: str, wanted: SubmodulesPlan | None = None
) -> list[Submodule]:
    """The commit's direct submodules; with `wanted`, only those that it includes."""
    if not git.text("ls-tree", "--full-tree", commit, ".gitmodules"):
        return []
    listing = git.text_or_none("config", "-z", "--blob", f"{commit}:.gitmodules", "--list")
    if listing is None:
        git.file(commit, ".gitmodules")  # Raises if git cannot read it. Otherwise it is malformed.
        return []
    settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    names = {
        path: match[1]
        for key, path in settings.items()
        if (match := re.fullmatch(r"submodule\.(.+)\.path", key))
    }
    if not names:
        return []
    found = []
    # Paths come from the tree, which git keeps inside the checkout, never from .gitmodules alone.
    for entry in git.records("ls-tree", "-r", "-z", commit):
        details, _, path = entry.partition("\t")
        mode, _, sha = details.split()
        if mode == _GITLINK and path in names and (wanted is None or wanted.includes(path)):
            url = settings.get(f"submodule.{names[path]}.url", "")
            found.append(Submodule(names[path], path, resolve_url(url, parent_url), sha))
    return found


def resolve_url(url: str, parent_url: str) -> str:
    """A submodule's URL, which git reads against its parent's if it starts with ./ or ../."""
    if not url.startswith(("./", "../")):
        return url
    host = re.match(r"\w+://[^/]*|[^/]+:|", parent_url)
    prefix = host[0] if host else ""
    return prefix + posixpath.normpath(posixpath.join(parent_url.removeprefix(prefix), url))
