"""The form that starts a run."""

import re
from collections.abc import Mapping

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from benchfleet_coordinator.operations.runs import submit_run
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_coordinator.web.dashboard import error_pages, forms, urls
from benchfleet_coordinator.web.dashboard.queries.start_form import (
    StartChoices,
    find_active_repository,
)
from benchfleet_coordinator.web.dashboard.request_context import CurrentRequest, RequestContext
from benchfleet_shared.errors import BenchfleetError, InputError

router = APIRouter(prefix="/repos/{name:path}/-/start")
# The operation's remedies are for the command line.
_REMEDIES = {
    r"give \S+=VALUE to --input or the command": "fill it in below",
    r"name a base with --base": "fill in Base",
    r"choose one with --suite.*": "choose one below",
}


@router.get("")
async def form_page(context: CurrentRequest, name: str) -> Response:
    context.require_role_for(submit_run)
    return await _render_form(context, name, context.request.query_params, None)


@router.post("")
async def start(context: CurrentRequest, name: str) -> Response:
    form = await context.read_form_for(submit_run)
    if "reload" in form:
        return await _render_form(context, name, form, None)
    key = forms.idempotency_key(form, "nonce", name)
    try:
        run = await submit_run(context.services, context.actor, _submission(name, form), key)
    except BenchfleetError as error:
        return await _render_form(context, name, form, error)
    return RedirectResponse(urls.run(run.id), 303)


def _submission(repository: str, form: Mapping[str, str]) -> Submission:
    head = _ref(form, "head")
    base = _ref(form, "base")
    if not head:
        raise InputError("head is empty; name a branch, a tag or a commit")
    prefix = f"{form.get('suite')}/"
    inputs = {key.removeprefix(prefix): form[key] for key in form if key.startswith(prefix)}
    return Submission(repository, head, base or None, form.get("suite"), inputs)


def _ref(form: Mapping[str, str], side: str) -> str:
    ref = form.get(side, "").strip()
    if not ref.isprintable() or len(ref) > 1000:
        raise InputError(f"{side} is not a valid git ref; name a branch, a tag or a commit")
    return ref


async def _render_form(
    context: RequestContext, name: str, form: Mapping[str, str], refusal: BenchfleetError | None
) -> Response:
    """Show the form with what was entered, and with the reason if it was refused."""
    repository = await context.query(find_active_repository, name)
    choices = StartChoices(form.get("head", ""), form.get("suites-of", ""))
    problem = refusal
    try:
        choices.head, choices.suites_of = _ref(form, "head"), _ref(form, "suites-of")
        await context.services.mirrors.read(repository, choices.read_from)
        choices.require_suite(form.get("suite", ""))
    except BenchfleetError as error:
        problem = refusal or error
    choices.add_fields_of(form)
    return await context.render(
        "start.html",
        error_pages.status_of(refusal) if refusal else 200,
        repository=repository,
        choices=choices,
        form=form,
        problem=_for_the_form(str(problem or "")),
    )


def _for_the_form(message: str) -> str:
    for pattern, remedy in _REMEDIES.items():
        message = re.sub(pattern, remedy, message)
    return message
