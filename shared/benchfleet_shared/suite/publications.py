"""A suite's `publish` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.cells import file_name
from benchfleet_shared.suite.fields import (
    OneOrMany,
    OneOrManySections,
    RelativePath,
    Section,
    Text,
    Variable,
    folder,
    matching,
)
from benchfleet_shared.suite.placeholders import owner_is_fixed

_HUB_KEYS = {"hub", "type", "secret", "message"}
_BRANCH_KEYS = {"branch", "path", "site", "files", "message", "author", "signoff", "allow_shrink"}
_PART = r"[\w{](?:[\w+{}-]|\.(?!\.|lock(/|$)|/|$))*"


class FileSection(Section):
    """An entry of `publish.files`: artifacts to commit, and where."""

    source: RelativePath = Field(alias="from")
    """A glob over the artifacts."""
    to: Annotated[Text, AfterValidator(folder)]
    """A folder if it ends in a slash."""


class PublishSection(Section):
    """An entry of `publish`: a branch, or a repository on the Hugging Face Hub."""

    branch: Annotated[str, matching(rf"{_PART}(/{_PART})*", "a branch's name")] | None = None
    path: Annotated[Text, AfterValidator(folder)] = "bench"
    site: bool = True
    files: Annotated[tuple[FileSection, ...], OneOrManySections] = ()
    author: Annotated[str, matching(r"[^<>\n]+ <[^<>\s]+>", "NAME <EMAIL>")] = (
        "benchfleet <benchfleet@localhost>"
    )
    signoff: bool = False
    allow_shrink: Annotated[
        bool | Annotated[tuple[RelativePath, ...], OneOrMany], Field(union_mode="left_to_right")
    ] = False
    """Whether files on the branch may lose most of their content, or globs of those that may."""
    hub: (
        Annotated[str, matching(f"{_PART}/{_PART}", "OWNER/NAME"), AfterValidator(owner_is_fixed)]
        | None
    ) = None
    type: Literal["model", "dataset", "kernel"] = "model"
    secret: Variable = "HF_TOKEN"
    message: str | None = None

    @property
    def target(self) -> str:
        return f"branch {self.branch}" if self.branch else f"Hub {self.type} {self.hub}"

    def enclosing_site(self, measured_branch: str) -> str | None:
        """The main site's folder, if this entry is the site of another branch inside it."""
        outer = self.path.removesuffix(f"/branches/{file_name(measured_branch)}")
        return outer if outer != self.path else None

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.branch is None) == (self.hub is None):
            raise ValueError("takes either `branch` or `hub`; give one of the two")
        kind, keys = ("branch", _BRANCH_KEYS) if self.branch else ("hub", _HUB_KEYS)
        if misplaced := self.model_fields_set - keys:
            key = min(misplaced).replace("_", "-")
            raise ValueError(f"`{key}` does not go with `{kind}`; remove it")
        return self


def checked_publication(settings: dict[str, Any]) -> PublishSection:
    """Validate a `publish` entry that inputs or flags have changed."""
    try:
        return PublishSection.model_validate(settings)
    except ValidationError as invalid:
        problem = invalid.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f"cannot publish there: {problem}") from invalid
