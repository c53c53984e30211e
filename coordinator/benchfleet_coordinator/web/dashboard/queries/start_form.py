"""What the form that starts a run offers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlmodel import Session

from benchfleet_coordinator.git.repository import GitRepository
from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.store import repositories
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.limits import SUITE_FILE
from benchfleet_shared.suite.model import Input


@dataclass
class StartChoices:
    """The branches, suites and inputs on the form. An input's field is named SUITE/INPUT."""

    head: str
    branches: list[str] = field(default_factory=list)
    suites: dict[str, dict[str, Input]] = field(default_factory=dict)

    def read_from(self, git: GitRepository) -> None:
        """Fill in the branches, then head's suites. The branches stay if the suites fail."""
        self.branches = sorted(git.tips())
        self.head = self.head or git.default_branch() or ""
        suites = git.suites_at(git.resolve(self.head)) if self.head else {}
        if not suites:
            raise NotFoundError(
                f"there is no {SUITE_FILE} on {self.head or 'any branch'}; "
                "write one with `benchctl init`, and push it"
            )
        self.suites = {name: dict(suite.inputs) for name, suite in suites.items()}

    def add_fields_of(self, form: Mapping[str, str]) -> None:
        """Add any suite or input of a posted form that is missing, so that no entry is lost."""
        if not self.suites and "suite" in form:
            self.suites[form["suite"]] = {}
        for key in form:
            suite, _, name = key.partition("/")
            if name:
                self.suites.setdefault(suite, {}).setdefault(name, Input())


def find_active_repository(session: Session, actor: Actor, name: str) -> Repository:
    """Find a repository that has not been removed."""
    actor.require_token()
    return repositories.find(session, name)
