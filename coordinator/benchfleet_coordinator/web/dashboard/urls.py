"""The dashboard's addresses. All are paths, so that they hold under any host name."""

import re
from urllib.parse import quote, urlencode

from fastapi import Request


def repository(name: str, page: str = "", **parameters: str) -> str:
    # No part of a name starts with a dash, so a page cannot be taken for one.
    return _address(f"/repos/{name}/-/{page}" if page else f"/repos/{name}", parameters)


def run(run_id: str) -> str:
    return f"/runs/{run_id}"


def job(run_id: str, job_id: str, page: str = "") -> str:
    return f"/runs/{run_id}/jobs/{job_id}" + (f"/{page}" if page else "")


def artifact(run_id: str, job_id: str, path: str) -> str:
    return _address(job(run_id, job_id, f"artifacts/{path}"), {})


def series(series_id: str) -> str:
    return f"/series/{series_id}"


def sign_in(then: str) -> str:
    return _address("/sign-in", {"next": "" if then == "/" else then})


def of_request(request: Request, **parameters: str | int) -> str:
    changes = {name: str(value) for name, value in parameters.items()}
    return _address(request.scope["path"], dict(request.query_params) | changes)


def own_or_home(address: str) -> str:
    """Browsers take `//host` and `/\\host` for another site, and drop tabs and line ends first."""
    return address if re.fullmatch(r"/\w[\w/%.~?=&+-]*", address, re.ASCII) else "/"


def _address(path: str, parameters: dict[str, str]) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return quote(path) + (f"?{query}" if query else "")
