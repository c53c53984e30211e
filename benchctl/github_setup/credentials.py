"""Exchanges GitHub's one-time code for the App's credentials, and saves them."""

import os
import re
import shlex
import ssl
from pathlib import Path

import httpx
from pydantic import BaseModel, Field, ValidationError

from benchfleet_shared.errors import InputError, UnavailableError
from benchfleet_shared.runtime.private_files import create_private_file, make_private_folder

KEY_FILE = "github-app.pem"
ENV_FILE = "github.env"


class CreatedApp(BaseModel):
    """What GitHub returns for a new App: its ID, private key and webhook secret."""

    id: int
    slug: str
    html_url: str
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(default=None, repr=False)


def parse_code(text: str) -> str:
    """Returns the code from a redirect's address, or from the bare code."""
    match = re.fullmatch(r"(?:.*[?&]code=)?([\w-]+)(?:&.*)?", text.strip(), re.ASCII)
    if match is None:
        raise InputError(
            "--code holds no code; give the address that GitHub redirected the browser to"
        )
    return match[1]


def exchange_code(api_url: str, code: str) -> CreatedApp:
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    again = f"within an hour, repeat this command with --code {code}"
    try:
        url = f"{api_url}/app-manifests/{code}/conversions"
        response = httpx.post(url, headers=headers, timeout=30, verify=ssl.create_default_context())
    except httpx.HTTPError as error:
        raise UnavailableError(f"no answer from {api_url}: {error}; {again}") from error
    if response.status_code in (404, 422):
        raise InputError(
            f"{api_url} does not know this code, which works once and for an hour; "
            "delete the App in GitHub's settings if it is there, and start again"
        )
    try:
        return CreatedApp.model_validate_json(response.content)
    except ValidationError:
        # Not chained: pydantic quotes the answer, which may hold the key.
        raise UnavailableError(
            f"{api_url} answered {response.status_code} without an App; {again}"
        ) from None


def prepare_folder(folder: Path) -> None:
    """Creates the folder, and checks that `save` would succeed and overwrite nothing."""
    for path in (folder / KEY_FILE, folder / ENV_FILE):
        if os.path.lexists(path):
            raise InputError(f"{path} is already there; move it, or choose another folder")
    make_private_folder(folder, remedy="choose another folder")


def save(app: CreatedApp, folder: Path, api_url: str, *, poll: bool) -> None:
    settings = {
        "APP_ID": str(app.id),
        "APP_KEY": str(folder / KEY_FILE),
        "WEBHOOK_SECRET": app.webhook_secret,
        # GitHub makes a secret even for a hook that is off, so having one proves nothing.
        "POLL": "1m" if poll else None,
        "API_URL": None if api_url == "https://api.github.com" else api_url,
    }
    lines = [
        f"BENCHFLEET_GITHUB_{name}={shlex.quote(value)}\n"
        for name, value in settings.items()
        if value
    ]
    create_private_file(folder / KEY_FILE, app.pem)
    create_private_file(folder / ENV_FILE, "".join(lines))
