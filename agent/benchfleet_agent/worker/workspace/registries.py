"""Makes Podman look for a short name, such as nvidia/cuda, on Docker Hub, as Docker does."""

import os
import re
from pathlib import Path

from benchfleet_shared.host.conditions import read_text

_VARIABLE = "CONTAINERS_REGISTRIES_CONF"
# The second is the older format of the file, which cannot be mixed with the newer.
_HAS_CHOSEN = re.compile(r"^[^#\n]*(unqualified-search-registries|\[registries\.)", re.MULTILINE)


def with_docker_hub(copy: Path) -> dict[str, str]:
    """The variables for a pull or a build, which may name `copy` as Podman's registries.conf.

    The copy keeps the machine's mirrors and blocks. A search list of its own, even an empty one,
    wins. So does one in registries.conf.d, which Podman reads afterwards.
    """
    named = os.environ.get(_VARIABLE) or os.environ.get("REGISTRIES_CONFIG_PATH")
    usual = [Path.home() / ".config", Path("/etc"), Path("/usr/share")]
    paths = [Path(named)] if named else [each / "containers/registries.conf" for each in usual]
    settings = next((text for text in map(read_text, paths) if text is not None), "")
    if _HAS_CHOSEN.search(settings):
        return {}
    copy.write_text(f'unqualified-search-registries = ["docker.io"]\n{settings}\n')
    return {_VARIABLE: str(copy)}
