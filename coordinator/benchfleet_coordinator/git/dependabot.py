"""Recognises Dependabot. Its commits bring in strangers' code that nobody has read."""

import re

LOGIN = "dependabot[bot]"


def names_its_branch(branch: str) -> bool:
    """Whether the name is of Dependabot's default form. A repository may choose any other."""
    return re.match("dependabot[/_-]", branch) is not None


def pushed_commit(author: str, committer: str, subject: str) -> bool:
    """Whether a commit is as Dependabot pushed it, and not a merged copy.

    A squash adds the pull request's number, and a rebase or a cherry-pick changes the committer.
    """
    is_its_committer = committer in (LOGIN, "GitHub", "GitHub Enterprise")
    return author == LOGIN and is_its_committer and not re.search(r"\(#\d+\)$", subject)
