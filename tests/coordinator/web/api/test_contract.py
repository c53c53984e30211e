"""What every route of the API must do. A new route needs an entry in `REQUESTS`."""

import re
import typing
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from pydantic import BaseModel

from benchfleet_coordinator.web.api.app import PREFIX, ROUTERS
from benchfleet_shared.model.states import Role
from tests.coordinator.in_process import all_rows
from tests.coordinator.operations.cases import CASES
from tests.coordinator.operations.fleet_data import AGENT, ARTIFACT, HOST

pytestmark = pytest.mark.anyio

ROUTES = {route.name: route for router in ROUTERS for route in router.routes}
# For each route: its operation, and a request that succeeds, given a `RepositoryData`.
REQUESTS = {
    "list_runs": ("list_runs", lambda r: ("GET", "/runs", None)),
    "submit_run": (
        "submit_run",
        lambda r: ("POST", "/runs", {"repository": r.name, "head": "change"}),
    ),
    "get_run": ("get_run", lambda r: ("GET", f"/runs/{r.finished_run}", None)),
    "wait_for_run": ("watch_run", lambda r: ("GET", f"/runs/{r.regressed_run}/wait", None)),
    "list_jobs": ("get_run", lambda r: ("GET", f"/runs/{r.finished_run}/jobs", None)),
    "get_job": ("get_run", lambda r: ("GET", f"/runs/{r.finished_run}/jobs/{r.job}", None)),
    "cancel_run": ("cancel_run", lambda r: ("POST", f"/runs/{r.waiting_run}/cancel", None)),
    "retry_run": ("retry_run", lambda r: ("POST", f"/runs/{r.finished_run}/retry", None)),
    "approve_run": ("approve_run", lambda r: ("POST", f"/runs/{r.waiting_run}/approve", None)),
    "accept_run": (
        "accept_run",
        lambda r: ("POST", f"/runs/{r.regressed_run}/accept", {"reason": "meant"}),
    ),
    "list_samples": ("read_rounds", lambda r: ("GET", f"/runs/{r.regressed_run}/samples", None)),
    "get_log": (
        "get_log_range",
        lambda r: ("GET", f"/runs/{r.finished_run}/jobs/{r.job}/log", None),
    ),
    "list_artifacts": (
        "list_artifacts",
        lambda r: ("GET", f"/runs/{r.finished_run}/artifacts", None),
    ),
    "get_artifact": (
        "get_artifact",
        lambda r: ("GET", f"/runs/{r.finished_run}/jobs/{r.job}/artifacts/{ARTIFACT}", None),
    ),
    "list_series": ("list_series", lambda r: ("GET", f"/series?repository={r.name}", None)),
    "get_trend": ("get_trend", lambda r: ("GET", f"/series/{r.series}", None)),
    "list_agents": ("list_agents", lambda r: ("GET", "/agents", None)),
    "get_agent": ("get_agent", lambda r: ("GET", f"/agents/{AGENT}", None)),
    "list_repositories": ("list_repositories", lambda r: ("GET", "/repositories", None)),
}
each_route = pytest.mark.parametrize("name", REQUESTS)


def case_of(name):
    return CASES[REQUESTS[name][0]]


async def send(client, name, repository):
    method, path, body = REQUESTS[name][1](repository)
    return await client.request(method, path, json=body)


def code_of(response):
    assert response.json().keys() == {"error"}
    assert response.json()["error"].keys() == {"code", "message"}
    return response.status_code, response.json()["error"]["code"]


def undeclared_fields(model, value, path=""):
    """The keys of a JSON value that its parsed model has no field for."""
    if isinstance(model, BaseModel):
        for key, inner in value.items():
            if key in type(model).model_fields:
                yield from undeclared_fields(getattr(model, key), inner, f"{path}.{key}")
            else:
                yield f"{path}.{key}"
    elif isinstance(model, list | tuple):
        for pair in zip(model, value, strict=True):
            yield from undeclared_fields(*pair, path)


def test_every_route_has_a_request_and_declares_its_operation():
    assert REQUESTS.keys() == ROUTES.keys()
    for name, route in ROUTES.items():
        declared = typing.get_type_hints(route.endpoint, include_extras=True)["call"]
        assert declared.__metadata__[0].dependency.operation.name == REQUESTS[name][0]


def test_the_manual_lists_every_route():
    def shape(method, path):
        return method, re.sub(r"\{.*?\}|[A-Z]+", "*", path)

    manual = (Path(__file__).parents[4] / "docs/api.md").read_text()
    listed = {shape(*each) for each in re.findall(r"^\| `(GET|POST) (\S+)`", manual, re.M)}
    assert listed == {shape(*route.methods, route.path) for route in ROUTES.values()}


@each_route
async def test_only_the_roles_of_its_operation_may_call_it(name, api_of, unchanged_services, data):
    before = await all_rows(unchanged_services)
    for role in set(Role) - case_of(name).roles:
        response = await send(api_of(unchanged_services, role), name, data.public)
        assert code_of(response) == (403, "forbidden")
    for role in ("unknown", *([] if case_of(name).visitors else [None])):
        response = await send(api_of(unchanged_services, role), name, data.public)
        assert code_of(response) == (401, "unauthenticated")
        assert response.headers["WWW-Authenticate"] == "Bearer"
    assert await all_rows(unchanged_services) == before


@each_route
async def test_its_least_role_gets_what_the_openapi_document_and_the_model_describe(
    name, api_of, services, data
):
    role = next(each for each in (Role.READ, Role.SUBMIT) if each in case_of(name).roles)
    client = api_of(services, role)
    response = await send(client, name, data.private)
    route = ROUTES[name]
    document = (await api_of(services).get("/openapi.json")).json()
    described = document["paths"][PREFIX + route.path_format][response.request.method.lower()]
    content = described["responses"][str(response.status_code)]["content"]
    media = content[response.headers["Content-Type"].partition(";")[0]]
    assert "422" not in described["responses"]
    assert response.headers["X-Content-Type-Options"] == "nosniff"
    if route.response_model:
        jsonschema.validate(
            response.json(), media["schema"] | {"components": document["components"]}
        )
        model = route.response_model.model_validate_json(response.content)
        assert list(undeclared_fields(model, response.json())) == []
        assert response.json().get("items", True)


@pytest.mark.parametrize("name", [each for each in REQUESTS if case_of(each).visitors])
async def test_a_visitor_reads_only_what_is_public_and_without_internal_names(
    name, api_of, unchanged_services, data
):
    visitor = api_of(unchanged_services)
    public = await send(visitor, name, data.public)
    assert public.status_code == 200
    assert [each for each in (AGENT, HOST, "admin-holder") if each in public.text] == []
    absent = replace(data.private, finished_run="0", job="0", series="0")
    private, missing = [await send(visitor, name, each) for each in (data.private, absent)]
    assert code_of(private) == (401, "unauthenticated")
    assert private.json() == missing.json()
