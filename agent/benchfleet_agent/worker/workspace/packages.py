"""Lists the packages that a side's commands can use."""

import re
from functools import lru_cache

# It reads only folders' names and dpkg's list, and so runs none of the project's code.
# dpkg-query would take ten times as long.
SCRIPT = r"""
hash python3 2>/dev/null && python=${BASH_CMDS[python3]}
printf '%s\n' "${python%/bin/*}"/lib/python3*/*-packages/*.dist-info \
    /usr/local/lib/python3*/*-packages/*.dist-info \
    */lib/python3*/site-packages/*.dist-info .[!.]*/lib/python3*/site-packages/*.dist-info
LC_ALL=C exec grep -E '^(Package|Version): ' /var/lib/dpkg/status 2>/dev/null
"""
_MAX_PACKAGES = 5000
_PACKAGE = re.compile(
    r"^(?:.*/([\w.]{1,100})-([\w.+!]{1,60})\.dist-info|Package: (\S{1,100})\nVersion: (\S{1,60}))$",
    re.M | re.A,
)


@lru_cache(maxsize=1)
def parse_packages(output: str) -> str:
    """A line with each package's name and version. A checkout's own is listed last, and so wins."""
    found = _PACKAGE.findall(output)[:_MAX_PACKAGES]
    versions = {name.lower() or f"{deb} (deb)": one or other for name, one, deb, other in found}
    return "".join(sorted(f"{name} {version}\n" for name, version in versions.items()))
