"""The stylesheets and scripts."""

import asyncio
import hashlib
import tempfile
from importlib import metadata, resources
from pathlib import Path

from benchfleet_shared.charts.rendering import BUNDLE, render
from benchfleet_shared.pages.assets import static_files


class Assets:
    """The static files that pages load. The chart library's bundle is made on first use."""

    def __init__(self, folder: Path) -> None:
        own = (resources.files(__package__) / "static").iterdir()
        self._files = static_files() | {each.name: each.read_bytes() for each in own}
        converter = metadata.version("vl-convert-python")
        self._bundle_path = folder / f"{converter}-{BUNDLE}"
        self._bundling = asyncio.Lock()
        contents = [converter.encode(), *(self._files[name] for name in sorted(self._files))]
        self.version = hashlib.sha256(b"".join(contents)).hexdigest()[:12]
        """A digest of the files. It is part of their URLs, so a browser may cache them forever."""

    async def get(self, name: str) -> bytes | None:
        if name == BUNDLE:
            async with self._bundling:
                if name not in self._files:
                    self._files[name] = await asyncio.to_thread(self._bundle)
        return self._files.get(name)

    def _bundle(self) -> bytes:
        """Return the chart library's bundle. Making it takes seconds, so it is cached on disk."""
        path = self._bundle_path
        if not path.exists():
            bundle = render({}, with_bundle=True)[BUNDLE]
            path.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                draft = Path(scratch, BUNDLE)
                draft.write_bytes(bundle)
                draft.replace(path)
        return path.read_bytes()
