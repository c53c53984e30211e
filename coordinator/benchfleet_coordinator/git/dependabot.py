"""Recognises Dependabot. Its commits bring in strangers' code that nobody has read."""

import re

LOGIN = "dependabot[bot]"


def owns_branch(branch: str) -> bool:
    # A repository chooses which of these separators Dependabot uses.
    return re.match("dependabot[/_-]", branch) is not None
