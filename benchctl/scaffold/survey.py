"""The files of a repository, to look through."""

import fnmatch
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchctl.local.repository import Repository

_MAX_FILE_BYTES = 1 << 20
_OTHERS_CODE = re.compile(r"(^|/)(vendor|third[_-]?party|node_modules|site-packages|external)/")


@dataclass(frozen=True)
class Survey:
    root: Path
    paths: list[str]

    @classmethod
    def of(cls, repository: Repository) -> "Survey":
        listed = repository.git.records(
            "ls-files", "-z", "--cached", "--others", "--exclude-standard"
        )
        return cls(repository.root, sorted({p for p in listed if not _OTHERS_CODE.search(p)}))

    def text(self, path: str) -> str:
        try:
            with (self.root / path).open(errors="replace") as file:
                return file.read(_MAX_FILE_BYTES)
        except OSError:
            return ""

    def toml(self, path: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except tomllib.TOMLDecodeError:
            return {}

    def named(self, pattern: str) -> list[str]:
        """`*` matches slashes too."""
        return fnmatch.filter(self.paths, pattern)

    def containing(self, pattern: str, expression: str) -> list[str]:
        return [
            path for path in self.named(pattern) if re.search(expression, self.text(path), re.M)
        ]
