"""Between jobs: removes what a job left, and keeps the data directory within its size limit."""

import contextlib
import shutil
import stat
from pathlib import Path

import structlog

from benchfleet_agent.data_dir import DataDir
from benchfleet_agent.executors.engine import ContainerEngine, EngineError
from benchfleet_agent.processes import stop_tagged
from benchfleet_shared.host.files import remove_tree
from benchfleet_shared.text.quantities import format_value

log = structlog.get_logger()


def clear_leftovers(data_dir: DataDir, engine: ContainerEngine | None) -> None:
    """Remove the containers, processes and files of a worker that did not clean up."""
    try:
        if engine:
            engine.remove_containers()
    except EngineError as error:
        log.warning("containers_not_removed", cause=str(error))
    if count := stop_tagged(data_dir.process_tag):
        log.info("leftovers_stopped", processes=count)
    remove_tree(data_dir.workspace)


class DiskQuota:
    """The limit on the disk space that caches, mirrors and kept builds may use."""

    def __init__(self, data_dir: DataDir, limit_bytes: int, min_free_bytes: int) -> None:
        self._data_dir = data_dir
        self._limit_bytes = limit_bytes
        self._min_free_bytes = min_free_bytes
        self._sizes: dict[tuple[Path, int], int] = {}

    def evict(self) -> str:
        """Delete the least recently used entries. If the disk is still too full, say so."""
        data_dir = self._data_dir
        stores = [
            *data_dir.caches.glob("*/*"),
            *data_dir.mirrors.glob("*"),
            *data_dir.builds.glob("*"),
        ]
        # An entry is touched whenever it changes, so its size is remembered until then.
        stamps = [(path, path.stat().st_mtime_ns) for path in stores]
        self._sizes = {each: self._sizes.get(each) or _size(each[0]) for each in stamps}
        for path, stamp in sorted(stamps, key=lambda each: each[1]):
            if sum(self._sizes.values()) <= self._limit_bytes and self._has_room():
                break
            remove_tree(path)
            size = format_value(self._sizes.pop((path, stamp)), "bytes")
            log.info("evicted", path=str(path.relative_to(self._data_dir.root)), size=size)
        if self._has_room():
            return ""
        least = format_value(self._min_free_bytes, "bytes")
        return f"under {least} is free on the disk of {self._data_dir.root}; free some space there"

    def _has_room(self) -> bool:
        return shutil.disk_usage(self._data_dir.root).free >= self._min_free_bytes


def _size(top: Path) -> int:
    paths = [top]
    size = 0
    while paths:
        path = paths.pop()
        with contextlib.suppress(OSError):
            status = path.lstat()
            size += status.st_blocks * 512
            if stat.S_ISDIR(status.st_mode):
                paths += path.iterdir()
    return size
