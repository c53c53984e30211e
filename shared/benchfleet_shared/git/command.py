"""Running git, with a limit on how long any command may take or stay silent."""

import base64
import contextlib
import math
import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.git.orphans import killed_with_us
from benchfleet_shared.model.limits import GIT_SILENCE_SECONDS
from benchfleet_shared.text.quantities import format_duration, format_value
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
_LONGEST_SECONDS = 3600
_PROGRESS_EVERY_SECONDS = 2
_QUIET_SECONDS = 0.5
ARRIVING_PACKS = "objects/pack/tmp_pack_*"
_DIED = 128
_PROGRESS = re.compile(r"Delta compression|(remote: )?(Total \d|[A-Z][a-z ]+: +\d+(%|, done|\s*$))")
_CHATTER = re.compile(r"Cloning|Submodule '|hint:|warning:|From |To | [ *+-] |   \w+\.\.")
"""The other lines of stderr that never say why a command failed: hints and updated refs."""


class GitError(BenchfleetError):
    """A git command failed. The message is the most relevant line of git's output."""

    def __init__(self, cause: str, output: str = "", status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status
        """git's exit status, unless we stopped it."""
        self.output = output or cause
        """git's stderr without progress, since why a push was refused is seldom its first line."""


class SilentHostError(GitError):
    """A transfer made no progress for too long. Trying again at once would only double the wait."""


def host_of(url: str) -> str | None:
    """The host, with any port, in a URL or in ssh's `user@host:path`. None for a local path."""
    match = re.match(r"\w+://(?:[^/]*@)?([^/]+)|(?:[^/:]*@)?([^/:]+):(?!//)", url)
    return match and (match[1] or match[2])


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
    timeout_seconds: float = _LONGEST_SECONDS
    raise_if_cancelled: Callable[[], None] = lambda: None
    """Called several times a second. If it raises, the command is killed."""
    silence_seconds: float = GIT_SILENCE_SECONDS
    """How long a transfer may make no progress."""
    on_progress: Callable[[str], None] = lambda _line: None
    """Called every few seconds of a transfer, with git's latest line of progress."""

    def run(self, *arguments: str | Path, stdin: bytes = b"", max_bytes: float = math.inf) -> bytes:
        """Run git and return its output. Once that exceeds `max_bytes`, git is stopped early."""
        return self._run(arguments, stdin, max_bytes, watch=lambda _errors: None)

    def transfer(self, url: str, *arguments: str | Path, stdin: bytes = b"") -> bytes:
        """Run a command that talks to `url`, and give it up if it stops making progress.

        Progress is mostly what git writes to stderr, so a command that has `--progress` needs it.
        """
        watch = _TransferWatch(url, self)
        # By default git unpacks a fetch of few objects, and does so in silence however large.
        command = "-c", "fetch.unpackLimit=1", *arguments
        return self._run(command, stdin, math.inf, watch, is_remote=not is_local(url))

    def text(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        """Run git and return its output as text, without the final newline."""
        return os.fsdecode(self.run(*arguments, stdin=stdin)).removesuffix("\n")

    def ask(self, *arguments: str | Path) -> str | None:
        """As `text`, but None if git answers no: it exits with 1, and reports no error."""
        try:
            return self.text(*arguments)
        except GitError as error:
            if error.status == 1 and not re.search("^(error|fatal):", error.output, re.M):
                return None
            raise

    def text_or_none(self, *arguments: str | Path) -> str | None:
        """As `text`, but None after any failure. It is only for what the caller can do without."""
        with contextlib.suppress(GitError):
            return self.text(*arguments)
        return None

    def records(self, *arguments: str | Path) -> list[str]:
        """The NUL-terminated records printed by a command that was given -z."""
        return self.text(*arguments).split("\0")[:-1]

    def commit(self, ref: str) -> str | None:
        """The SHA of the commit that `ref` names, or None."""
        if "\0" in ref:
            return None
        try:
            sha = self.text(
                "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
            )
        except GitError as error:
            is_damaged = re.search("^error:(?!.*expected commit type)", error.output, re.M)
            # git dies of some things that people type, such as `main@{upstream}`.
            is_mistyped = error.status == _DIED and re.search("@{|:", ref)
            if is_mistyped or (error.status == 1 and not is_damaged):
                return None
            raise
        return sha if is_sha(sha) else None

    def missing_objects(self, *revisions: str) -> list[str]:
        """The ids of the objects that `git rev-list REVISIONS` reaches, and that are not here."""
        listed = self.text("rev-list", "--objects", "--quiet", "--missing=print", *revisions, "--")
        return [line[1:] for line in listed.split("\n") if line.startswith("?")]

    def file(self, commit: str, path: str, max_bytes: float = math.inf) -> bytes | None:
        """A file's content, cut just past `max_bytes`. None only if the commit has no such file."""
        try:
            return self.run("cat-file", "blob", f"{commit}:{path}", max_bytes=max_bytes)
        except GitError:
            entry = self.text("ls-tree", "--full-tree", commit, "--", f":(literal){path}")
            if entry.split()[1:2] == ["blob"]:
                raise
            return None

    def _run(
        self,
        arguments: Sequence[str | Path],
        stdin: bytes,
        max_bytes: float,
        watch: Callable[[bytearray], None],
        *,
        is_remote: bool = False,
    ) -> bytes:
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
        # Left alone, git would wait for a silent host for ever. A local command ends by itself.
        guard = killed_with_us(process.pid) if is_remote else contextlib.nullcontext()
        with process:
            try:
                with guard:
                    output, errors = self._collect_output(process, stdin, max_bytes, watch)
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode and len(output) <= max_bytes:
            lines = errors.decode(errors="replace").splitlines()
            printed = "\n".join(line for line in lines if not _PROGRESS.match(line))
            cause = _cause(printed) or f"git exited with {process.returncode}"
            raise GitError(cause, printed, process.returncode)
        return output

    def _collect_output(
        self,
        process: subprocess.Popen[bytes],
        stdin: bytes,
        max_bytes: float,
        watch: Callable[[bytearray], None],
    ) -> tuple[bytes, bytes]:
        """Write stdin, and read stdout and stderr, until git ends.

        `communicate` is slower: given a timeout, it sleeps between polls while the process exits.
        """
        deadline = time.monotonic() + self.timeout_seconds
        output, errors = bytearray(), bytearray()
        with selectors.PollSelector() as pipes:
            for pipe, kept in ((process.stdout, output), (process.stderr, errors)):
                assert pipe
                pipes.register(pipe, selectors.EVENT_READ, kept)
            if process.stdin:
                os.set_blocking(process.stdin.fileno(), False)
                pipes.register(process.stdin, selectors.EVENT_WRITE, bytearray(stdin))
            while pipes.get_map():
                for key, _ in pipes.select(0.2):
                    if not _move_data(key):
                        pipes.unregister(key.fileobj)
                        if process.stdin and key.fileobj is process.stdin:
                            process.stdin.close()
                if len(output) > max_bytes:
                    return bytes(output), bytes(errors)
                self.raise_if_cancelled()
                watch(errors)
                if time.monotonic() > deadline:
                    raise GitError(f"git did not finish in {self.timeout_seconds:.0f} s")
        process.wait()
        return bytes(output), bytes(errors)


def _move_data(key: selectors.SelectorKey) -> bool:
    """Move bytes between a ready pipe and its buffer. Returns whether more may follow."""
    if key.events == selectors.EVENT_READ:
        key.data.extend(data := os.read(key.fd, 1 << 16))
        return bool(data)
    try:
        del key.data[: os.write(key.fd, key.data)]
    except BrokenPipeError:
        return False
    return bool(key.data)


class _TransferWatch:
    """A check, made several times a second, that a transfer still makes progress."""

    def __init__(self, url: str, git: Git) -> None:
        self._url = url
        self._git = git
        self._printed = self._received = 0
        self._heard_at = self._told_at = time.monotonic()

    def __call__(self, errors: bytearray) -> None:
        silence = time.monotonic() - self._heard_at
        if len(errors) > self._printed:
            self._printed = len(errors)
            self._heard(errors[-400:].decode(errors="replace").strip())
        # git prints nothing until a pack's first object has arrived, which may be a large file.
        elif silence > _QUIET_SECONDS and (size := self._bytes_received()) != self._received:
            self._received = size
            self._heard(f"Receiving objects: {format_value(size, 'bytes')}")
        elif silence > self._git.silence_seconds:
            limit = format_duration(self._git.silence_seconds)
            raise SilentHostError(f"{host_of(self._url) or self._url} sent nothing for {limit}")

    def _heard(self, text: str) -> None:
        self._heard_at = now = time.monotonic()
        if text and now - self._told_at > _PROGRESS_EVERY_SECONDS:
            self._told_at = now
            self._git.on_progress(one_line(text.splitlines()[-1]).strip())

    def _bytes_received(self) -> int:
        folders = self._git.directory, self._git.directory / ".git"
        with contextlib.suppress(OSError):
            return sum(e.stat().st_size for folder in folders for e in folder.glob(ARRIVING_PACKS))
        return self._received


def _cause(errors: str) -> str:
    lines = (line for line in errors.splitlines() if line.strip() and not _CHATTER.match(line))
    return one_line(re.sub(r"^(fatal|error): ", "", next(lines, ""))).strip().rstrip(".")
