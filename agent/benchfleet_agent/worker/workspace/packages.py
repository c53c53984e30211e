"""Lists the packages that a side's commands can use."""

import contextlib
import glob
import re
import shutil
from functools import lru_cache
from pathlib import Path

# Only folders' names and dpkg's list are read, so none of the project's code runs. dpkg-query would
# take ten times as long.
_DPKG_STATUS = Path("/var/lib/dpkg/status")
_IN_A_PREFIX = "lib/python3*/*-packages/*.dist-info"
_ELSEWHERE = [f"{prefix}/{_IN_A_PREFIX}" for prefix in ("/usr/local", "*", ".[!.]*")]
SCRIPT = rf"""
hash python3 2>/dev/null && python=${{BASH_CMDS[python3]}}
printf '%s\n' "${{python%/bin/*}}"/{_IN_A_PREFIX} {" ".join(_ELSEWHERE)}
LC_ALL=C exec grep -E '^(Package|Version): ' {_DPKG_STATUS} 2>/dev/null
"""
"""Prints the listing inside a sandbox or a container."""
_MAX_PACKAGES = 5000
_PACKAGE = re.compile(
    r"^(?:.*/([\w.]{1,100})-([\w.+!]{1,60})\.dist-info|Package: (\S{1,100})\nVersion: (\S{1,60}))$",
    re.M | re.A,
)


def listing_on_host(checkout: Path, search_path: str) -> str:
    """What `SCRIPT` would print in a plain process, without the cost of one."""
    prefix = (shutil.which("python3", path=search_path) or "").rpartition("/bin/")[0]
    patterns = f"{glob.escape(prefix)}/{_IN_A_PREFIX}", *_ELSEWHERE
    found = (sorted(glob.glob(each, root_dir=checkout)) for each in patterns)  # noqa: PTH207
    listing = "".join(f"{path}\n" for paths in found for path in paths)
    with contextlib.suppress(OSError):
        listing += _dpkg_lines(_DPKG_STATUS.stat().st_mtime_ns)
    return listing


@lru_cache(maxsize=1)
def _dpkg_lines(_changed_at: int) -> str:
    text = "\n" + _DPKG_STATUS.read_text(errors="replace")
    return "".join(re.findall(r"\n(?:Package|Version): .*", text))


@lru_cache(maxsize=1)
def parse_packages(output: str) -> str:
    """A line with each package's name and version. A checkout's own is listed last, and so wins."""
    found = _PACKAGE.findall(output)[:_MAX_PACKAGES]
    versions = {name.lower() or f"{deb} (deb)": one or other for name, one, deb, other in found}
    return "".join(sorted(f"{name} {version}\n" for name, version in versions.items()))
