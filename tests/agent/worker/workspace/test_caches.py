"""Where caches are stored. tests/fleet/test_caches.py has how jobs use them."""

from dataclasses import replace

import pytest

from benchfleet_agent.worker.workspace.caches import Caches
from benchfleet_shared.model.plan import CachePlan, ContainerPlan, ExecutorKind
from benchfleet_shared.model.samples import Side
from tests.agent.worker.measuring.jobs import Job, plan_of

IMAGE = ContainerPlan("python:3.12", None, ".", {}, None, None, False)


@pytest.mark.parametrize(
    ("executor", "variable", "settings", "folder"),
    [
        (ExecutorKind.PROCESS, "PIP_CACHE_DIR", {}, "7ebf06dd7522180a"),
        (
            ExecutorKind.CONTAINER,
            "CCACHE_DIR",
            {"container": IMAGE, "secrets": ("KEY",)},
            "946158f8b50a4228",
        ),
    ],
)
def test_a_cache_is_found_where_the_first_release_stored_it(
    tmp_path, executor, variable, settings, folder
):
    plan = replace(plan_of(), caches=(CachePlan(variable, None, ()),), **settings)
    stored = tmp_path / "store" / folder / "any-key"
    stored.mkdir(parents=True)
    (stored / "object").write_text("kept")
    with Job(tmp_path, plan, harness=print) as job:
        head = job.runner.checkouts[Side.HEAD]
        # Isolated, its paths do not depend on the test's folder.
        head = replace(head, dirs=replace(head.dirs, isolated=True))
        Caches(tmp_path / "store", plan, executor, job.reporter).restore(head)
    assert (head.dirs.scratch / "caches" / variable / "object").read_text() == "kept"
