"""The form that starts a run."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import structlog
from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.scheduling.submission import Intake, Submission
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.web.dashboard import failures, urls
from benchfleet_coordinator.web.dashboard.request_context import RequestContext, Visiting
from benchfleet_coordinator.web.dashboard.viewer import Viewer
from benchfleet_shared.errors import BenchfleetError, InputError, NotFoundError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.suite.model import Input

log = structlog.get_logger()
router = APIRouter(prefix="/repos/{name:path}/-/start")


@dataclass
class _Offer:
    """What the form has to choose from. An input's field is named SUITE/INPUT."""

    head: str
    branches: list[str] = field(default_factory=list)
    suites: dict[str, dict[str, Input]] = field(default_factory=dict)

    def read(self, history: GitRepository) -> None:
        self.branches = sorted(history.tips())
        self.head = self.head or history.default_branch() or ""
        suites = history.suites_at(history.resolve(self.head)) if self.head else {}
        if not suites:
            raise NotFoundError(
                f"there is no {SUITE_FILE} on {self.head or 'any branch'}; "
                "write one with `benchctl init`, and push it"
            )
        self.suites = {name: dict(suite.inputs) for name, suite in suites.items()}

    def make_room_for(self, typed: Mapping[str, str]) -> None:
        """So that nothing is lost, even where head's suites could not be read."""
        if not self.suites and "suite" in typed:
            self.suites[typed["suite"]] = {}
        for key in typed:
            suite, _, name = key.partition("/")
            if name:
                self.suites.setdefault(suite, {}).setdefault(name, Input())


@router.get("")
async def form_page(visit: Visiting, name: str) -> Response:
    visit.viewer.require_submitter()
    return await _form_page(visit, name, {}, None)


@router.post("")
async def start(visit: Visiting, name: str) -> Response:
    typed = await visit.submitted_form()
    if "reload" in typed:
        return await _form_page(visit, name, typed, None)
    intake = Intake(visit.database, visit.site.services.mirrors)
    try:
        run = await intake.submit(_submission(name, typed, visit.viewer))
    except BenchfleetError as error:
        return await _form_page(visit, name, typed, error)
    log.info("run_submitted", run=run.id, repository=name, by=run.submitted_by)
    return RedirectResponse(urls.run(run.id), 303)


def _submission(repository: str, typed: Mapping[str, str], by: Viewer) -> Submission:
    assert by.token
    head, base = _ref(typed, "head"), _ref(typed, "base")
    if not head:
        raise InputError("head is empty; name a branch, a tag or a commit")
    prefix = f"{typed.get('suite')}/"
    return Submission(
        repository=repository,
        head=head,
        base=base or None,
        suite=typed.get("suite"),
        inputs={key.removeprefix(prefix): v for key, v in typed.items() if key.startswith(prefix)},
        adjustments=MeasureOptions(),
        suite_file=None,
        token=by.token,
    )


def _ref(typed: Mapping[str, str], side: str) -> str:
    ref = typed.get(side, "").strip()
    if not ref.isprintable() or len(ref) > 1000:
        raise InputError(f"{side} cannot be a ref; name a branch, a tag or a commit")
    return ref


async def _form_page(
    visit: RequestContext, name: str, typed: Mapping[str, str], refusal: BenchfleetError | None
) -> Response:
    repository, offer = await visit.read(repositories.find, name), _Offer(typed.get("head", ""))
    problem = refusal
    try:
        offer.head = _ref(typed, "head")
        await visit.site.services.mirrors.read(repository, offer.read)
    except BenchfleetError as error:
        problem = refusal or error
    offer.make_room_for(typed)
    return await visit.page(
        "start.html",
        failures.status_of(refusal) if refusal else 200,
        repository=repository,
        offer=offer,
        typed=typed,
        problem=str(problem or ""),
    )
