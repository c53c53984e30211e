"""Builds the dashboard's URLs. None names a host, so they work under any host name."""

import re
from urllib.parse import quote, urlencode

from fastapi import Request


def repository(name: str, page: str = "", **parameters: str) -> str:
    # No part of a name starts with a dash, so a page cannot be taken for one.
    return _url(f"/repos/{name}/-/{page}" if page else f"/repos/{name}", parameters)


def run(run_id: str) -> str:
    return f"/runs/{run_id}"


def batch(batch_id: str) -> str:
    return f"/batches/{batch_id}"


def job(run_id: str, job_id: str, page: str = "") -> str:
    return f"/runs/{run_id}/jobs/{job_id}" + (f"/{page}" if page else "")


def benchmark(run_id: str, job_id: str, name: str, metric: str) -> str:
    return _url(job(run_id, job_id, "benchmark"), {"name": name, "metric": metric})


def artifact(run_id: str, job_id: str, path: str) -> str:
    return _url(job(run_id, job_id, f"artifacts/{path}"), {})


def series(series_id: str) -> str:
    return f"/series/{series_id}"


def sign_in(next_url: str, *, ended: bool = False) -> str:
    """`ended` tells the reader that a login has ended."""
    next_url = "" if next_url == "/" else next_url
    return _url("/sign-in", {"next": next_url, "ended": "yes" if ended else ""})


def of_request(request: Request, **parameters: str | int) -> str:
    changes = {name: str(value) for name, value in parameters.items()}
    return _url(request.scope["path"], dict(request.query_params) | changes)


def local_or_home(url: str) -> str:
    """Return `url` if it is certainly a path on this site, and the home page's otherwise."""
    # Browsers read `//host` and `/\host` as another site, even with a tab or a line end inside.
    return url if re.fullmatch(r"/[\w?][\w/%.~?=&+*-]*", url, re.ASCII) else "/"


def _url(path: str, parameters: dict[str, str]) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return quote(path) + (f"?{query}" if query else "")
