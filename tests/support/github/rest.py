"""The REST calls that benchfleet makes, with GitHub's permissions and limits."""

import re
import threading
from dataclasses import dataclass
from urllib.parse import urlencode

from tests.support.github import accounts
from tests.support.github.records import CheckRun, Status, Token, timestamp, user_json
from tests.support.github.repository import FakeRepository
from tests.support.github.wire import RefusalError, Request, Response

API_VERSION = "2022-11-28"
ANYBODY, APP, ANY_TOKEN = "anybody", "app", "metadata=read"
REPO = "/repos/(?P<repository>[^/]+/[^/]+)"

_routes = []


@dataclass
class Call:
    github: object
    request: Request
    token: Token | None = None
    repository: FakeRepository | None = None


def route(method, pattern, needs):
    """`needs` is ANYBODY, APP (its JWT), or a token's permission as NAME=LEVEL."""

    def register(handler):
        _routes.append((method, re.compile(pattern), needs, handler))
        return handler

    return register


def answer(github, request):
    if request.headers.get("X-GitHub-Api-Version") != API_VERSION:
        # Stricter than GitHub, which would pick a version for us.
        raise RefusalError(400, f"X-GitHub-Api-Version must be {API_VERSION}")
    for method, pattern, needs, handler in _routes:
        if method == request.method and (match := pattern.fullmatch(request.path)):
            call, parts = Call(github, request), match.groupdict()
            call.token = _authenticate(call, needs)
            if name := parts.pop("repository", None):
                call.repository = _visible_repository(call, name)
                if name.lower() != call.repository.full_name.lower():
                    return _redirect(call)
            _authorise(call, needs)
            if method == "POST" and call.token:
                _count_creation(call)
            return handler(call, **parts)
    raise RefusalError(404, "Not Found")


def _authenticate(call, needs):
    secret = call.request.headers.get("Authorization", "").removeprefix("Bearer ")
    if needs == APP:
        call.github.accounts.check_jwt(secret)
    return None if needs in (APP, ANYBODY) else call.github.accounts.token(secret)


def _authorise(call, needs):
    if call.token and not accounts.allows(call.token.permissions, *needs.split("=")):
        who = "integration" if call.token.is_installation else "personal access token"
        headers = {"X-Accepted-GitHub-Permissions": needs}
        raise RefusalError(403, f"Resource not accessible by {who}", headers)


def _count_creation(call):
    account = call.token.login, call.token.is_installation and call.repository.installation_id
    times, now = call.github.created_at[account], call.github.now()
    if sum(now - each < 3600 for each in times) >= 500:
        raise RefusalError(403, "You have exceeded a secondary rate limit.")
    times.append(now)


def _visible_repository(call, name):
    repository = call.github.find_repository(name)
    _found(
        repository and (call.token.reaches(repository) if call.token else repository.app_installed)
    )
    return repository


def _url(call, **query):
    """As GitHub writes it, by the repository's id."""
    path = call.request.path
    if call.repository:
        path = re.sub(f"^{REPO}", f"/repositories/{call.repository.id}", path)
    return f"{call.github.api_url}{path}?{urlencode(call.request.query | query)}".removesuffix("?")


def _redirect(call):
    status = 301 if call.request.method == "GET" else 307
    return Response(status, {"message": "Moved Permanently"}, {"Location": _url(call)})


def _found(thing):
    if not thing:
        raise RefusalError(404, "Not Found")
    return thing


def _valid(condition, message):
    if not condition:
        raise RefusalError(422, message)


def _within(limit, what, value):
    _valid(len(value or "") <= limit, f"{what} is too long (maximum is {limit})")


def _commit(call, ref):
    sha = call.repository.git.commit(ref)
    _valid(sha, f"No commit found for SHA: {ref}")
    return sha


def _page_size(call):
    size = int(call.request.query.get("per_page", 30))
    # Stricter than GitHub, which would quietly give 100.
    _valid(1 <= size <= 100, "per_page must be from 1 to 100")
    return size


def _page(call, items, to_json=lambda item: item.json()):
    size, number = _page_size(call), int(call.request.query.get("page", 1))
    more = len(items) > number * size
    headers = {"Link": f'<{_url(call, page=number + 1)}>; rel="next"'} if more else {}
    return Response(200, list(map(to_json, items[(number - 1) * size : number * size])), headers)


def _comment_body(call):
    body = call.request.json.get("body")
    _valid(body and body.strip(), "Body cannot be blank")
    _within(65_536, "Body", body)
    return body


@route("GET", "/user", ANY_TOKEN)
def get_user(call):
    if call.token.is_installation:
        raise RefusalError(403, "Resource not accessible by integration")
    return Response(200, user_json(call.token.login))


@route("GET", "/app", APP)
def get_app(call):
    html_url = f"{call.github.web_url}/github-apps/{accounts.APP_SLUG}"
    return Response(200, {"id": accounts.APP_ID, "slug": accounts.APP_SLUG, "html_url": html_url})


@route("POST", "/app-manifests/(?P<code>[^/]+)/conversions", ANYBODY)
def convert_manifest(call, code):
    _found(call.github.unconverted_manifests.pop(code, None))
    # As on GitHub, there is a secret even if the hook is off.
    secrets = {"pem": call.github.private_key, "webhook_secret": call.github.webhook_secret}
    return Response(201, get_app(call).content | secrets)


@route("GET", f"{REPO}/installation", APP)
def get_installation(call):
    permissions = dict(call.github.accounts.app_permissions)
    return Response(200, {"id": call.repository.installation_id, "permissions": permissions})


@route("POST", r"/app/installations/(?P<number>\d+)/access_tokens", APP)
def create_token(call, number):
    asked = call.request.json
    installed = [each for each in call.github.repositories if each.app_installed]
    installed = _found([each for each in installed if each.installation_id == int(number)])
    ids = {each.json()["name"].lower(): each.id for each in installed}
    chosen = {ids.get(name.lower()) for name in asked.get("repositories", [])}
    chosen.update(asked.get("repository_ids", []))
    _valid(chosen <= set(ids.values()), "A repository is not accessible to this installation.")
    reach = frozenset(chosen or ids.values())
    token = call.github.accounts.issue_to_installation(asked.get("permissions"), reach)
    return Response(201, {"token": token.secret, "expires_at": timestamp(token.expires_at)})


@route("GET", "/app/hook/deliveries", APP)
def list_deliveries(call):
    size, cursor = _page_size(call), float(call.request.query.get("cursor", "inf"))
    older = [each for each in reversed(call.github.deliveries) if each.id < cursor]
    more = len(older) > size
    headers = {"Link": f'<{_url(call, cursor=older[size - 1].id)}>; rel="next"'} if more else {}
    return Response(200, [each.json() for each in older[:size]], headers)


@route("POST", r"/app/hook/deliveries/(?P<number>\d+)/attempts", APP)
def redeliver(call, number):
    earlier = _found([each for each in call.github.deliveries if each.id == int(number)])[0]
    again = (earlier.event, earlier.guid)
    threading.Thread(target=call.github.deliver, args=again, daemon=True).start()
    return Response(202, {})


@route("GET", REPO, ANY_TOKEN)
def get_repository(call):
    return Response(200, call.repository.json())


@route("GET", f"{REPO}/collaborators/(?P<login>[^/]+)/permission", ANY_TOKEN)
def get_permission(call, login):
    role = call.repository.permissions.get(login, "none" if call.repository.private else "read")
    permission = {"maintain": "write", "triage": "read"}.get(role, role)
    return Response(200, {"permission": permission, "role_name": role})


@route("GET", f"{REPO}/pulls", "pull_requests=read")
def list_pulls(call):
    state = call.request.query.get("state", "open")
    pulls = [each for each in call.repository.pulls.values() if state in ("all", each.state)]
    return _page(call, pulls[::-1], call.repository.pull_json)


@route("GET", rf"{REPO}/pulls/(?P<number>\d+)", "pull_requests=read")
def get_pull(call, number):
    return Response(200, call.repository.pull_json(_found(call.repository.pulls.get(int(number)))))


@route("GET", rf"{REPO}/issues/(?P<number>\d+)/comments", "pull_requests=read")
def list_comments(call, number):
    _found(int(number) in call.repository.pulls)
    return _page(call, call.repository.comments(int(number)))


@route("POST", rf"{REPO}/issues/(?P<number>\d+)/comments", "pull_requests=write")
def create_comment(call, number):
    _found(int(number) in call.repository.pulls)
    comment = call.repository.add_comment(int(number), call.token.login, _comment_body(call))
    return Response(201, comment.json())


@route("PATCH", rf"{REPO}/issues/comments/(?P<number>\d+)", "pull_requests=write")
def update_comment(call, number):
    # As on GitHub, whoever may write can edit anybody's comment.
    comment = _found(call.repository.comments_by_id.get(int(number)))
    call.repository.edit_comment(comment.id, _comment_body(call))
    return Response(200, comment.json())


@route("POST", rf"{REPO}/issues/comments/(?P<number>\d+)/reactions", "pull_requests=write")
def react(call, number):
    comment = _found(call.repository.comments_by_id.get(int(number)))
    content = call.request.json["content"]
    if content in comment.reactions:
        return Response(200, {"content": content})
    comment.reactions.append(content)
    return Response(201, {"content": content})


@route("GET", rf"{REPO}/commits/(?P<sha>\w+)/comments", ANY_TOKEN)
def list_commit_comments(call, sha):
    return _page(call, call.repository.commit_comments(sha))


# GitHub documents read as enough, but is reported to refuse that.
@route("POST", rf"{REPO}/commits/(?P<sha>\w+)/comments", "contents=write")
def create_commit_comment(call, sha):
    comment = call.repository.add_comment(_commit(call, sha), call.token.login, _comment_body(call))
    return Response(201, comment.json())


@route("POST", rf"{REPO}/statuses/(?P<sha>\w+)", "statuses=write")
def create_status(call, sha):
    asked = {"context": "default", "description": None, "target_url": None} | call.request.json
    status = Status(_commit(call, sha), **asked)
    description = status.description or ""
    _valid(status.state in ("error", "failure", "pending", "success"), "State is not in the list")
    _within(140, "Description", description)
    _valid(max(description, default="") <= "\uffff", "Description doesn't accept 4-byte Unicode")
    earlier = [each for each in call.repository.statuses(sha) if each.context == status.context]
    _valid(len(earlier) < 1000, "This SHA and context has reached the maximum number of statuses.")
    call.repository.status_log.append(status)
    return Response(201, asked)


@route("GET", rf"{REPO}/commits/(?P<sha>\w+)/check-runs", "checks=read")
def list_checks(call, sha):
    query = call.request.query
    checks = call.repository.check_runs(_commit(call, sha))
    checks = [each for each in checks if query.get("check_name") in (None, each.name)]
    if query.get("filter") != "all":
        checks = list({each.name: each for each in checks}.values())
    page = _page(call, checks[::-1])
    return Response(200, {"total_count": len(checks), "check_runs": page.content}, page.headers)


@route("POST", f"{REPO}/check-runs", "checks=write")
def create_check(call):
    asked = call.request.json
    check = CheckRun(call.github.new_id(), _commit(call, asked["head_sha"]), asked["name"])
    _write_check(check, asked)
    call.repository.checks_by_id[check.id] = check
    return Response(201, check.json())


@route("PATCH", rf"{REPO}/check-runs/(?P<number>\d+)", "checks=write")
def update_check(call, number):
    check = _found(call.repository.checks_by_id.get(int(number)))
    _write_check(check, call.request.json)
    return Response(200, check.json())


def _write_check(check, asked):
    output, actions = asked.get("output", {}), asked.get("actions", [])
    _within(65_535, "summary, in bytes,", output.get("summary", "").encode(errors="replace"))
    _within(3, "actions", actions)
    for action in actions:
        for name, limit in {"label": 20, "description": 40, "identifier": 20}.items():
            _within(limit, name, action[name])
    if "conclusion" in asked:
        asked["status"] = "completed"
    _valid(asked.get("status") != "completed" or asked.get("conclusion"), "conclusion is missing")
    if "status" in asked:
        asked.setdefault("conclusion", None)
    fields = asked | output
    vars(check).update({name: fields[name] for name in fields.keys() & vars(check).keys()})
    check.history.append((check.status, check.conclusion))
