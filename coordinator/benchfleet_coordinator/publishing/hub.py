"""Committing files and the README's Performance section to the Hugging Face Hub."""

import functools
import json
import os
import random
import re
import ssl
import threading
import time
from collections.abc import Collection, Mapping
from http import HTTPStatus
from typing import TYPE_CHECKING

from benchfleet_coordinator.publishing.readme import with_section
from benchfleet_shared.errors import BenchfleetError, InputError, UnavailableError
from benchfleet_shared.text.sanitize import one_line

if TYPE_CHECKING:
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError

REPO_TYPES = ("model", "dataset", "kernel")
_README = "README.md"
_ATTEMPTS = 8
_TIMEOUT_SECONDS = 60
# The head has moved, or another commit is under way.
_LOST_RACE = (HTTPStatus.PRECONDITION_FAILED, HTTPStatus.CONFLICT)
# The client has one session for the whole process, and closes it when any connection fails.
_ONE_AT_A_TIME = threading.Lock()


def upload(
    repo_id: str,
    repo_type: str,
    token: str,
    files: Mapping[str, bytes],
    section: str,
    message: str,
    endpoint: str | None = None,
    obsolete: Collection[str] = (),
) -> str | None:
    """Makes one commit on `main`, and returns it; None when nothing changed.

    The paths in `obsolete` are removed, unless they are among `files`.
    """
    try:
        from huggingface_hub import HfApi
        from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled
        from huggingface_hub.utils import httpx  # type: ignore[attr-defined]
    except ImportError:
        raise InputError(
            "publishing to the Hub needs huggingface_hub; install the `hub` extra: "
            "pip install 'benchfleet[hub]'"
        ) from None
    if repo_type not in REPO_TYPES:
        raise InputError(f"{repo_type!r} is no type of Hub repository; use {', '.join(REPO_TYPES)}")
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("the Hub token is empty or holds spaces or odd characters; set it again")

    def quoted(text: object) -> str:
        return one_line(str(text).replace(token, "***"))[:300].strip(" .")

    # The client itself reads the variable only when it is imported.
    endpoint = (endpoint or os.environ.get("HF_ENDPOINT", "")).rstrip("/")
    api = HfApi(endpoint=endpoint or None, token=token, library_name="benchfleet")
    repository = f"the {repo_type} repository {repo_id!r}"
    # Causes are dropped from the errors below, so that no traceback shows a request.
    for attempt in range(_ATTEMPTS):
        time.sleep(random.uniform(0, 0.05 * (2**attempt - 1)))
        try:
            with _ONE_AT_A_TIME:
                _configure_client()
                return _commit(api, repo_id, repo_type, files, section, message, obsolete)
        except HfHubHTTPError as error:
            if error.response.status_code not in _LOST_RACE:
                raise _refusal(
                    error, repository, quoted(error.server_message or "no reason")
                ) from None
        except (OfflineModeIsEnabled, httpx.UnsupportedProtocol, httpx.InvalidURL):
            raise InputError(
                "the Hub cannot be called; unset HF_HUB_OFFLINE, and make HF_ENDPOINT a URL"
            ) from None
        except (httpx.HTTPError, RuntimeError, json.JSONDecodeError) as error:
            # RuntimeError is what the client makes of any failure to upload a large file.
            raise UnavailableError(
                f"the Hub did not answer properly ({quoted(error)}); try again later"
            ) from None
        except ValueError as error:
            raise InputError(
                f"cannot commit to {repository}: {quoted(error)}; correct that"
            ) from None
    raise UnavailableError(f"others kept committing to {repository} first; try again later")


def _commit(
    api: "HfApi",
    repo_id: str,
    repo_type: str,
    files: Mapping[str, bytes],
    section: str,
    message: str,
    obsolete: Collection[str],
) -> str | None:
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete

    additions = [CommitOperationAdd(path, content) for path, content in files.items()]
    if any(addition.path_in_repo == _README for addition in additions):
        raise InputError(f"{_README} holds the Performance section; give the file another path")
    head = api.repo_info(repo_id, repo_type=repo_type, revision="main").sha
    readme = _read_readme(api, repo_id, repo_type, head)
    if (updated := with_section(readme, section)) != readme:
        additions.append(CommitOperationAdd(_README, updated.encode()))
    # The Hub refuses to delete a file that it lacks.
    deletions = [
        CommitOperationDelete(path)
        for path in obsolete
        if path not in files and _read(api, repo_id, repo_type, head, path) is not None
    ]

    # Only private fields tell that the client would drop a file, or that it made no commit.
    api.preupload_lfs_files(repo_id, additions, repo_type=repo_type, free_memory=False)
    if ignored := [addition.path_in_repo for addition in additions if addition._should_ignore]:
        raise InputError(f"the .gitignore of {repo_id!r} excludes {ignored[0]!r}; allow it there")
    summary, _, description = message.strip().partition("\n")
    commit = api.create_commit(
        repo_id,
        [*additions, *deletions],
        repo_type=repo_type,
        commit_message=summary.strip(),
        commit_description=description.strip(),
        parent_commit=head,
    )
    return commit.oid if deletions or any(each._is_committed for each in additions) else None


def _read_readme(api: "HfApi", repo_id: str, repo_type: str, commit: str | None) -> str:
    try:
        return (_read(api, repo_id, repo_type, commit, _README) or b"").decode()
    except UnicodeDecodeError:
        raise InputError(f"the {_README} of {repo_id!r} is not UTF-8; save it as that") from None


def _read(
    api: "HfApi", repo_id: str, repo_type: str, commit: str | None, path: str
) -> bytes | None:
    """Fetch a file, if it exists. `hf_hub_download` would need a disk cache."""
    from huggingface_hub import get_session, hf_hub_url, hf_raise_for_status
    from huggingface_hub.errors import EntryNotFoundError

    url = hf_hub_url(repo_id, path, repo_type=repo_type, revision=commit, endpoint=api.endpoint)
    response = get_session().get(url, headers={"Authorization": f"Bearer {api.token}"})
    try:
        hf_raise_for_status(response)
    except EntryNotFoundError:
        return None
    return response.content


def _refusal(error: "HfHubHTTPError", repository: str, reason: str) -> BenchfleetError:
    from huggingface_hub.errors import RepositoryNotFoundError

    status = error.response.status_code
    if isinstance(error, RepositoryNotFoundError):
        return InputError(
            f"the Hub cannot find {repository}; create it, or use a token that can see it"
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return InputError(
            f"the Hub denied access to {repository} ({reason}); use a token that may write"
        )
    return InputError(
        f"the Hub refused a commit to {repository} ({status}: {reason}); correct that"
    )


@functools.cache
def _configure_client() -> None:
    """Configure huggingface_hub once. Its settings are global, and nothing else here uses it."""
    from huggingface_hub import constants, get_session, logging, set_client_factory
    from huggingface_hub.utils import disable_progress_bars, httpx  # type: ignore[attr-defined]

    # Telemetry asks the default host for a list of tools, and caches it in the user's home.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    # Large files go by LFS, since Xet keeps a cache; LFS would look at the stored token.
    constants.HF_HUB_DISABLE_XET = True
    constants.HF_HUB_DISABLE_IMPLICIT_TOKEN = True
    disable_progress_bars()
    logging.get_logger().setLevel("ERROR")

    def limit_time(request: httpx.Request) -> None:
        # A default on the session would not do: some calls pass `timeout=None`.
        request.extensions["timeout"] = httpx.Timeout(_TIMEOUT_SECONDS).as_dict()

    def stop_if_busy(response: httpx.Response) -> None:
        # The client would sleep here for as long as it is told to; waiting is for our caller.
        status = response.status_code
        if status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS):
            raise UnavailableError(f"the Hub is busy or down (HTTP {status}); try again later")

    own_hooks = get_session().event_hooks["request"]
    set_client_factory(
        lambda: httpx.Client(
            follow_redirects=True,
            verify=ssl.create_default_context(),
            event_hooks={"request": [*own_hooks, limit_time], "response": [stop_if_busy]},
        )
    )
