"""Puts a run's own files and its site together as one change to the publishing branch."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from benchfleet_coordinator.publishing import site
from benchfleet_coordinator.publishing.branch import BranchChange
from benchfleet_coordinator.publishing.contents import JobFiles, PublicationContent
from benchfleet_shared.suite.publications import PublishSection
from benchfleet_shared.suite.triggers import selects


def of_own_files(
    content: PublicationContent, job_files: JobFiles, files: Mapping[str, bytes]
) -> BranchChange:
    """The change that commits the artifacts, and what `collect` wrote."""
    destination = content.destination
    return BranchChange(
        files,
        content.message,
        destination.author,
        destination.signoff,
        derived=job_files.collected,
        derived_from=job_files.collected_from,
        only_new=job_files.superseded,
        guarded=_guarded(destination, files),
    )


def with_site(
    change: BranchChange,
    content: PublicationContent,
    pages: Sequence[site.SuitePage],
    branches: Collection[str],
) -> BranchChange:
    """Add the site to a change. The suite's own files win over the site's."""
    run, destination = content.run, content.destination
    outer = destination.enclosing_site(run.branch)
    files = site.site_files(run.repository, run.branch, pages, [run], is_nested=outer is not None)
    folders = [posixpath.join(destination.path, page.folder) for page in pages]
    charts = [path for folder in folders for path in _within(folder, site.CHART_FILES)]
    if outer is None:
        histories = [path for folder in folders for path in _within(folder, [site.HISTORY])]
        placeholders = {}
    else:
        histories = []  # Other branches are often rebased, which rightly shortens their history.
        placeholders = _placed(outer, site.empty_site_files(run.repository))
    root = posixpath.normpath(destination.path if outer is None else outer)

    def listings(paths: Collection[str]) -> dict[str, bytes]:
        prefix = "" if root == "." else f"{root}/"
        below = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
        return _placed(root, site.branches_file(run.repository, below, branches))

    return replace(
        change,
        files={**placeholders, **_placed(destination.path, files), **change.files},
        only_new={*change.only_new, *placeholders},
        guarded={*change.guarded, *_guarded(destination, histories)},
        obsolete=charts,
        listings=listings,
    )


def _guarded(destination: PublishSection, paths: Collection[str]) -> list[str]:
    allowed = destination.allow_shrink
    if allowed is True:
        return []
    return [path for path in paths if not (allowed and selects(allowed, path))]


def _within(folder: str, names: Collection[str]) -> list[str]:
    return [posixpath.normpath(posixpath.join(folder, name)) for name in names]


def _placed(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return dict(zip(_within(folder, files), files.values(), strict=True))
