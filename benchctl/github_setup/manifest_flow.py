"""Creates the GitHub App from a manifest, so that nobody fills in its settings by hand.

A local page posts the manifest to GitHub. The user confirms there and is redirected back with a
code. The code is exchanged for the App's ID, key and webhook secret; it works once, for an hour.
"""

import shlex
from pathlib import Path

from benchctl.github_setup import browser, credentials, urls
from benchctl.github_setup.manifest import build_manifest
from benchctl.output.terminal import say_lines


def set_up_app(
    *,
    name: str | None,
    webhook_url: str | None,
    organisation: str | None,
    github_url: str,
    folder: Path,
    port: int,
    code: str | None,
    open_browser: bool,
    may_push: bool = False,
) -> None:
    """Creates the App and saves its credentials. Given `code`, it skips the browser's part."""
    site = urls.checked_url(github_url, "GitHub's URL").rstrip("/").removesuffix("/api/v3")
    folder = folder.expanduser().resolve()
    # Before GitHub is asked, because it hands over the key only once.
    credentials.prepare_folder(folder)
    if code is None:
        form_url = urls.new_app_url(site, organisation)
        manifest = build_manifest(name, webhook_url, site, may_push)
        code = browser.ask_for_code(form_url, manifest, port, open_browser)
    api_url = urls.api_url(site)
    app = credentials.exchange_code(api_url, credentials.parse_code(code))
    credentials.save(app, folder, api_url, poll=not webhook_url)
    say_lines(
        f"Created the App {app.slug}. Its key and settings are in {folder}. Next:",
        f"  1. Install it on your repositories: {app.html_url}/installations/new",
        "  2. Restart the coordinator with those settings in its environment:",
        f"       set -a; . {shlex.quote(str(folder / credentials.ENV_FILE))}; set +a",
        f"  3. benchctl repos add OWNER/NAME {site}/OWNER/NAME.git",
    )
