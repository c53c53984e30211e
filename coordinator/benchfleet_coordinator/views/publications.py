"""Where a run is published, and how far each publication has got."""

import posixpath
import re
from urllib.parse import quote

from sqlmodel import Session

from benchfleet_coordinator.store import publications
from benchfleet_coordinator.store.tables.core import Job, Run
from benchfleet_shared.suite.publications import PublishSection
from benchfleet_shared.v1 import control_pb2 as pb


def publications_of(
    session: Session, run: Run, collect: Job | None, commit_url: str
) -> list[pb.Publication]:
    found = []
    for row, _, message in publications.of_run(session, run.id):
        if message.due_at or (collect and not collect.state.is_final):
            state = pb.PUBLICATION_STATE_PENDING
        elif message.error:
            state = pb.PUBLICATION_STATE_GIVEN_UP
        else:
            state = pb.PUBLICATION_STATE_PUBLISHED
        destination = PublishSection.model_validate(row.settings)
        address = site_address(destination, run.branch or "", commit_url)
        error = message.error or ""
        found.append(pb.Publication(target=row.target, state=state, error=error, address=address))
    return sorted(found, key=lambda each: each.target)


def site_address(destination: PublishSection, measured_branch: str, commit_url: str) -> str:
    """The address of another branch's site, which no suite file gives. Otherwise empty."""
    if destination.enclosing_site(measured_branch) is None:
        return ""
    path = posixpath.normpath(f"{destination.path}/index.html")
    on_github = re.fullmatch(r"https://github\.com/([^/]+)/([^/]+)/commit/", commit_url)
    if not on_github or destination.branch != "gh-pages":
        return path
    host, name = f"{on_github[1].lower()}.github.io", on_github[2]
    project = "" if name.lower() == host else f"{name}/"
    return f"https://{host}/{project}{quote(path)}"
