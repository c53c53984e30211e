"""Lists the packages that a side's commands can use."""

import re

# It reads only folders' names and dpkg's list, and so runs none of the project's code.
# dpkg-query would take ten times as long.
SCRIPT = r"""
python=$(command -v python3)
printf '%s\n' "${python%/bin/*}"/lib/python3*/*-packages/*.dist-info \
    /usr/local/lib/python3*/*-packages/*.dist-info \
    */lib/python3*/site-packages/*.dist-info .[!.]*/lib/python3*/site-packages/*.dist-info
LC_ALL=C grep -E '^(Package|Version): ' /var/lib/dpkg/status 2>/dev/null
true
"""
_MAX_PACKAGES = 5000
_PACKAGE = re.compile(
    r"^(?:.*/([\w.]{1,100})-([\w.+!]{1,60})\.dist-info|Package: (\S{1,100})\nVersion: (\S{1,60}))$",
    re.M | re.A,
)


def parse_packages(output: str) -> dict[str, str]:
    """Each package's version. A checkout's own environment is listed last, and so wins."""
    found = _PACKAGE.findall(output)[:_MAX_PACKAGES]
    return {name.lower() or f"{deb} (deb)": one or other for name, one, deb, other in found}
