"""One case for each operation. test_contract.py fails until a new operation has one."""

from collections.abc import Callable
from dataclasses import dataclass

from benchfleet_coordinator.batches.backfills import BackfillRequest
from benchfleet_coordinator.batches.bisection_planner import BisectionRequest
from benchfleet_coordinator.operations.history import SeriesCriteria
from benchfleet_coordinator.scheduling.submission import Submission
from benchfleet_shared.model.states import Role
from tests.coordinator.operations.fleet_data import AGENT, ARTIFACT, LOG_KEY, SECRET, records
from tests.support.repos import suite_file

# Written out here, so that a change to the roles in the source fails a test.
ADMIN = {Role.ADMIN}
SUBMIT = {Role.SUBMIT, Role.ADMIN}
READ = {Role.READ, Role.SUBMIT, Role.ADMIN}


@dataclass(frozen=True)
class Case:
    """A call of an operation that succeeds, with who may make it and what record it leaves."""

    roles: set[Role]
    arguments: Callable = lambda repository: {}
    """Given a `RepositoryData`, returns the keyword arguments of a call about that repository."""
    visitors: str | None = None
    """What lets a visitor in: a "public" repository, or a "secret" among the arguments."""
    audited_as: str | None = None
    """The action of the entry that it adds to the audit trail."""
    job_event: str | None = None
    """For a change that its jobs' history records instead: the words before the actor's name."""
    changes_a_login: bool = False


def finished_run(repository):
    return {"run_id": repository.finished_run}


def waiting_run(repository):
    return {"run_id": repository.waiting_run}


def bisection(repository):
    return {"request": BisectionRequest(repository.name, "main", "change")}


def the_agent(_repository):
    return {"agent": AGENT}


def all_series(repository):
    return {"query": SeriesCriteria(repository.name)}


CASES = {
    # admin.py
    "read_metrics": Case(READ),
    "list_deliveries": Case(READ),
    "list_outbox": Case(READ),
    "list_audit": Case(ADMIN),
    "back_up": Case(ADMIN, audited_as="back-up"),
    # agents.py
    "list_agents": Case(READ),
    "get_agent": Case(READ, the_agent),
    "drain_agent": Case(ADMIN, the_agent, audited_as="drain-agent"),
    "resume_agent": Case(ADMIN, the_agent, audited_as="resume-agent"),
    "remove_agent": Case(ADMIN, the_agent, audited_as="remove-agent"),
    # batches.py
    "start_bisection": Case(SUBMIT, bisection, job_event="submitted by"),
    "start_bisection_with_suite_file": Case(
        ADMIN,
        lambda r: bisection(r) | {"suite_file": suite_file().encode()},
        audited_as="run-own-suite",
    ),
    "start_backfill": Case(
        SUBMIT,
        lambda r: {"request": BackfillRequest(r.name, "change", 2)},
        job_event="submitted by",
    ),
    "get_batch": Case(READ, lambda r: {"batch_id": r.batch}, visitors="public"),
    "watch_batch": Case(READ, lambda r: {"batch_id": r.finished_batch}),
    "cancel_batch": Case(SUBMIT, lambda r: {"batch_id": r.batch}, job_event="cancelled by"),
    # history.py
    "list_series": Case(READ, all_series),
    "read_history": Case(READ, all_series),
    "get_trend": Case(READ, lambda r: {"series_id": r.series}, visitors="public"),
    # imports.py
    "list_imports": Case(READ, lambda r: {"repository": r.name}),
    "undo_import": Case(ADMIN, lambda r: {"import_id": r.import_id}, audited_as="undo-import"),
    "import_history": Case(
        ADMIN,
        lambda r: {"repository": r.name, "records": records("new")},
        audited_as="import-history",
    ),
    # logins.py
    "sign_in": Case(
        READ, lambda r: {"token_secret": "read-secret"}, visitors="secret", changes_a_login=True
    ),
    "sign_out": Case(READ, lambda r: {"login_secret": r.login_secret}, changes_a_login=True),
    # notifications.py
    "send_test_message": Case(
        ADMIN, lambda r: {"repository": r.name, "secret": SECRET}, audited_as="send-test-message"
    ),
    # outputs.py
    "read_log": Case(READ, lambda r: finished_run(r) | {"offsets": {}, "follow": True}),
    "read_rounds": Case(READ, finished_run),
    "follow_log_with_key": Case(
        READ, lambda r: finished_run(r) | {"key": LOG_KEY}, visitors="secret"
    ),
    "get_log_range": Case(
        READ, lambda r: finished_run(r) | {"job_id": r.job, "span": slice(None)}, visitors="public"
    ),
    "list_artifacts": Case(READ, finished_run, visitors="public"),
    "get_artifact": Case(
        READ, lambda r: finished_run(r) | {"job_id": r.job, "path": ARTIFACT}, visitors="public"
    ),
    # repositories.py
    "list_repositories": Case(READ),
    "add_repository": Case(
        ADMIN, lambda r: {"name": "new", "url": r.url}, audited_as="add-repository"
    ),
    "update_repository": Case(
        ADMIN, lambda r: {"name": r.name, "public": True}, audited_as="make-public"
    ),
    "remove_repository": Case(ADMIN, lambda r: {"name": "unused"}, audited_as="remove-repository"),
    # runs.py
    "list_runs": Case(READ),
    "get_run": Case(READ, finished_run, visitors="public"),
    "watch_run": Case(READ, finished_run),
    "submit_run": Case(
        SUBMIT, lambda r: {"submission": Submission(r.name, "change")}, job_event="submitted by"
    ),
    "submit_run_with_suite_file": Case(
        ADMIN,
        lambda r: {"submission": Submission(r.name, "change"), "suite_file": suite_file().encode()},
        audited_as="run-own-suite",
    ),
    "retry_run": Case(SUBMIT, finished_run, job_event="submitted by"),
    "cancel_run": Case(SUBMIT, waiting_run, job_event="cancelled by"),
    "approve_run": Case(SUBMIT, waiting_run, audited_as="approve-run"),
    "accept_run": Case(
        SUBMIT, lambda r: {"run_id": r.regressed_run, "reason": "meant"}, audited_as="accept-run"
    ),
    "publish_run": Case(SUBMIT, finished_run, audited_as="publish-run"),
    "publish_run_to": Case(
        ADMIN, lambda r: finished_run(r) | {"place": {"branch": "other"}}, audited_as="publish-run"
    ),
    # secrets.py
    "list_secrets": Case(ADMIN, lambda r: {"repository": r.name}),
    "set_secret": Case(
        ADMIN,
        lambda r: {"repository": r.name, "name": "NEW", "value": "a new value"},
        audited_as="set-secret",
    ),
    "remove_secret": Case(
        ADMIN, lambda r: {"repository": r.name, "name": SECRET}, audited_as="remove-secret"
    ),
    # tokens.py
    "list_tokens": Case(ADMIN),
    "create_token": Case(ADMIN, lambda r: {"role": Role.READ}, audited_as="create-token"),
    "revoke_token": Case(ADMIN, lambda r: {"key": "read-secret"}, audited_as="revoke-token"),
}
