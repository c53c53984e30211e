"""Where a suite's commands run: on which agent, in which container, with which caches."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from benchfleet_shared.suite.fields import (
    Env,
    OneOrMany,
    RelativePath,
    Section,
    Size,
    Text,
    Variable,
    bare,
    folder,
    matching,
)
from benchfleet_shared.suite.placeholders import owner_is_fixed

IMAGE = r"\w[\w.:/@+-]*"


class Gpus(Section):
    """The `runs-on.gpus` section: the GPUs that a job needs."""

    count: int = Field(default=1, ge=0, le=64)
    model: Text | None = None
    memory: Size | None = None

    _bare = bare("count")


class RunsOn(Section):
    """The `runs-on` section: what a job's agent must have."""

    gpus: Gpus | None = None
    labels: Annotated[tuple[Text, ...], OneOrMany] = ()


class Container(Section):
    """The `container` section: an image, or the Dockerfile that builds one."""

    image: (
        Annotated[Text, matching(r"\S+", "an image's name"), AfterValidator(owner_is_fixed)] | None
    ) = None
    dockerfile: RelativePath | None = None
    context: Annotated[Text, AfterValidator(folder)] = "./"
    args: Env = {}
    env_file: RelativePath | None = None
    user: Annotated[str, matching(r"\w[\w.-]*(:\w[\w.-]*)?", "USER or USER:GROUP")] | None = None

    _bare = bare("image")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.image is None) == (self.dockerfile is None):
            raise ValueError("takes either `image` or `dockerfile`; give one of the two")
        if self.image and {"context", "args"} & self.model_fields_set:
            raise ValueError("`context` and `args` go with `dockerfile`; remove them")
        return self


class Cache(Section):
    """An entry of `cache`: a folder that is kept between jobs."""

    env: Variable | None = None
    path: RelativePath | None = None
    key_files: Annotated[tuple[RelativePath, ...], OneOrMany] = ()

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.env is None) == (self.path is None):
            raise ValueError("takes either `env` or `path`; give one of the two")
        return self


class CollectSection(Section):
    """The `collect` section: a command that runs after all cells, on their results."""

    run: Text
    artifacts: Annotated[tuple[RelativePath, ...], OneOrMany] = ()
    runs_on: RunsOn | None = None
    container: Container | None = None

    _bare = bare("run")
