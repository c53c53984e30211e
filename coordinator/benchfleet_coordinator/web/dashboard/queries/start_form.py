"""What the form that starts a run offers."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import BenchfleetError, NotFoundError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.suite.model import Input


@dataclass
class StartChoices:
    """The branches, suites and inputs on the form. An input's field is named SUITE/INPUT."""

    head: str
    suites_of: str = ""
    """The ref whose suites are listed. It is not head while head has none."""
    branches: list[str] = field(default_factory=list)
    suites: dict[str, dict[str, Input]] = field(default_factory=dict)

    def read_from(self, git: GitRepository) -> None:
        """Fill in the branches and head's suites. If those fail, keep the last ones, and raise."""
        self.branches = sorted(git.tips())
        self.head = self.head or git.default_branch() or ""
        try:
            self._read_suites(git, self.head)
        except BenchfleetError:
            for ref in filter(None, (self.suites_of, git.default_branch())):
                with contextlib.suppress(BenchfleetError):
                    self._read_suites(git, ref)
                    break
            raise

    def _read_suites(self, git: GitRepository, ref: str) -> None:
        suites = git.suites_at(git.resolve(ref)) if ref else {}
        if not suites:
            raise NotFoundError(
                f"there is no {SUITE_FILE} on {ref or 'any branch'}; "
                "write one with `benchctl init`, and push it"
            )
        self.suites = {name: dict(suite.inputs) for name, suite in suites.items()}
        self.suites_of = ref

    def require_suite(self, name: str) -> None:
        if name and name not in self.suites:
            raise NotFoundError(f"{self.head} has no suite {name!r}; choose one below")

    def add_fields_of(self, form: Mapping[str, str]) -> None:
        """Add the chosen suite's inputs that were filled in but are missing, so none is lost."""
        chosen = form.get("suite", "")
        if chosen and not self.suites:
            self.suites[chosen] = {}
        for key in form:
            suite, _, name = key.partition("/")
            if name and suite == chosen and suite in self.suites:
                self.suites[suite].setdefault(name, Input())


def find_active_repository(session: Session, actor: Actor, name: str) -> Repository:
    """Find a repository that has not been removed."""
    actor.require_token()
    return repositories.find(session, name)
