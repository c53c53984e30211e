"""Running git, and the disposable mirrors that the coordinator and the agents keep."""

import base64
import contextlib
import math
import os
import re
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.model.digests import short_digest
from benchfleet_shared.text.sanitize import one_line

# Git sets these for a hook. If inherited, they would point every command at that repository.
REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in [
        "DIR",
        "WORK_TREE",
        "INDEX_FILE",
        "COMMON_DIR",
        "PREFIX",
        "NAMESPACE",
        "OBJECT_DIRECTORY",
        "ALTERNATE_OBJECT_DIRECTORIES",
    ]
)
OWN_IDENTITY = {
    f"GIT_{who}_{what}": "benchfleet"
    for who in ("AUTHOR", "COMMITTER")
    for what in ("NAME", "EMAIL")
}
_SETTINGS = ["core.hooksPath=/dev/null", "gc.autoDetach=false", "maintenance.autoDetach=false"]
_ENV = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "LC_ALL": "C"}


class GitError(BenchfleetError):
    """A git command failed. The message is the most relevant line of git's output."""

    def __init__(self, cause: str, output: str = "") -> None:
        super().__init__(cause)
        self.output = output or cause
        """All of git's stderr, since why a push was refused is seldom on the first line."""


def is_local(url: str) -> bool:
    return url.startswith(("/", "file://"))


def is_sha(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text) is not None


def token_environment(url: str, token: str | None) -> dict[str, str]:
    """Variables that make git send `token` to `url` alone.

    Unlike arguments, variables are hidden from the machine's other users.
    """
    if not token:
        return {}
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return setting_environment(f"http.{url}.extraHeader", f"Authorization: Basic {basic}")


def setting_environment(key: str, value: str) -> dict[str, str]:
    """Variables that add one git setting to those that this process's variables hold."""
    index = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    return {
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": key,
        f"GIT_CONFIG_VALUE_{index}": value,
    }


@dataclass(frozen=True)
class Git:
    """A runner of git commands in one folder, with hooks and prompts turned off."""

    directory: Path
    env: Mapping[str, str] = field(default_factory=dict)
    timeout_seconds: float = float("inf")
    raise_if_cancelled: Callable[[], None] = lambda: None
    """Called several times a second. If it raises, the command is killed."""

    def run(self, *arguments: str | Path, stdin: bytes = b"", max_bytes: float = math.inf) -> bytes:
        """Run git and return its output. Once that exceeds `max_bytes`, git is stopped early."""
        env = {k: v for k, v in os.environ.items() if k not in REPOSITORY_VARIABLES}
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            process = subprocess.Popen(
                ["git", "-C", self.directory, *settings, *arguments],
                env=env | _ENV | dict(self.env),
                stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise BenchfleetError("git is not on PATH; install it") from error
        with process:
            output, errors = self._collect_output(process, stdin, max_bytes)
        if process.returncode and len(output) <= max_bytes:
            cause = _cause(errors) or f"git {arguments[0]} exited with {process.returncode}"
            raise GitError(cause, errors.decode(errors="replace"))
        return output

    def text(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        """Run git and return its output as text, without the final newline."""
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str | Path) -> str | None:
        """As `text`, but None if git fails, which is how many commands answer no."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def records(self, *arguments: str | Path) -> list[str]:
        """The NUL-terminated records printed by a command that was given -z."""
        return self.text(*arguments).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        """The SHA of the commit that `ref` names, or None."""
        if "\0" in ref:
            return None
        sha = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        return sha if sha and is_sha(sha) else None

    def _collect_output(
        self, process: subprocess.Popen[bytes], stdin: bytes, max_bytes: float
    ) -> tuple[bytes, bytes]:
        """Read stdout and stderr until git ends.

        `communicate` is slower: given a timeout, it sleeps between polls while the process exits.
        """
        deadline = time.monotonic() + self.timeout_seconds
        output, errors = bytearray(), bytearray()
        try:
            if process.stdin:
                with contextlib.suppress(BrokenPipeError), process.stdin:
                    process.stdin.write(stdin)
            with selectors.DefaultSelector() as pipes:
                for pipe, kept in ((process.stdout, output), (process.stderr, errors)):
                    assert pipe
                    pipes.register(pipe, selectors.EVENT_READ, kept)
                while pipes.get_map():
                    for key, _ in pipes.select(0.2):
                        data = os.read(key.fd, 1 << 16)
                        key.data.extend(data)
                        if not data:
                            pipes.unregister(key.fileobj)
                    if len(output) > max_bytes:
                        return bytes(output), bytes(errors)
                    self.raise_if_cancelled()
                    if time.monotonic() > deadline:
                        raise GitError(f"git did not finish in {self.timeout_seconds:.0f} s")
            process.wait()
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        return bytes(output), bytes(errors)


def _cause(errors: bytes) -> str:
    lines = [line for line in errors.decode(errors="replace").splitlines() if line.strip()]
    relevant = [line for line in lines if not line.startswith(("Cloning", "hint:", "warning:"))]
    cause = re.sub(r"^(fatal|error): ", "", relevant[0]) if relevant else ""
    return one_line(cause).rstrip(".")


class Mirror:
    """A bare copy of a repository's branches and tags. Deleting it loses nothing."""

    def __init__(self, url: str, mirrors: Git) -> None:
        """`mirrors` runs git in the folder that holds all mirrors."""
        self.url = url
        self._mirrors = mirrors
        self.path = mirrors.directory / f"{short_digest(url.encode())}.git"
        # Without GIT_DIR, git would treat a damaged mirror as a folder of an enclosing repository.
        env = {**mirrors.env, "GIT_DIR": str(self.path)}
        self.git = Git(self.path, env, mirrors.timeout_seconds, mirrors.raise_if_cancelled)

    def exists(self) -> bool:
        return self.path.is_dir()

    def update(self) -> None:
        """Fetch all branches and tags, cloning if the mirror is missing or damaged."""
        if self.exists():
            try:
                self.fetch("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
                return
            except GitError:
                # The mirror may be damaged, by stale lock files or a full disk, so clone it again.
                # If instead the host is down, the clone fails too and the mirror stays.
                pass
        self._clone()

    def fetch(self, *refspecs: str) -> None:
        options = ["--quiet", "--prune", "--update-shallow", "--no-recurse-submodules"]
        self.git.run(
            "fetch",
            *options,
            "--no-auto-maintenance",
            "--no-write-fetch-head",
            "--",
            self.url,
            *refspecs,
        )

    def ensure(self, commits: Collection[str]) -> None:
        """Fetch until the mirror holds these commits."""
        if self.exists() and all(map(self.git.commit, commits)):
            return
        self.update()
        if missing := {sha for sha in commits if not self.git.commit(sha)}:
            self.fetch(*(f"{sha}:refs/fetched/{sha}" for sha in missing))

    def _clone(self) -> None:
        self._mirrors.directory.mkdir(parents=True, exist_ok=True)
        fresh = self.path.with_suffix(".new")
        shutil.rmtree(fresh, ignore_errors=True)
        self._mirrors.run("clone", "--quiet", "--bare", "--template=", "--", self.url, fresh)
        shutil.rmtree(self.path, ignore_errors=True)
        fresh.rename(self.path)
