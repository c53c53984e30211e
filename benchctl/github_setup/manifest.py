"""The manifest that describes the App to GitHub."""

import secrets
from urllib.parse import urlsplit

from benchctl.github_setup.urls import checked_url
from benchfleet_shared.errors import InputError

MAX_NAME_CHARACTERS = 34

PERMISSIONS = {
    "actions": "read",  # To see other workflows' runs.
    "checks": "write",
    "contents": "read",  # Fetching, and seeing pushes.
    "issues": "read",  # Comments on pull requests arrive as comments on issues.
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
}
EVENTS = [
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "push",
    "workflow_run",
]


def build_manifest(
    name: str | None, webhook_url: str | None, site: str, may_push: bool
) -> dict[str, object]:
    if name and len(name) > MAX_NAME_CHARACTERS:
        raise InputError(f"an App's name has at most {MAX_NAME_CHARACTERS} characters; shorten it")
    # GitHub wants a URL even for a hook that is switched off.
    hook = checked_url(webhook_url or "https://example.com", "the webhook URL")
    if not urlsplit(hook).path.strip("/"):
        hook = f"{hook.rstrip('/')}/webhooks/github"
    return {
        "name": name or f"benchfleet-{secrets.token_hex(3)}",  # No two Apps may share one.
        "description": "Tells you whether a change made your code slower.",
        "url": site,
        "public": False,
        "hook_attributes": {"url": hook, "active": bool(webhook_url)},
        "default_permissions": PERMISSIONS | ({"contents": "write"} if may_push else {}),
        "default_events": EVENTS,
    }
