"""The stylesheet and the script that every page uses."""

from importlib.resources import files

STYLESHEET = "benchfleet.css"
SCRIPT = "charts.js"


def static_files() -> dict[str, bytes]:
    """Returns the files by name. A page with charts also needs `charts.rendering.BUNDLE`."""
    return {
        name: (files(__package__) / "static" / name).read_bytes() for name in (STYLESHEET, SCRIPT)
    }
