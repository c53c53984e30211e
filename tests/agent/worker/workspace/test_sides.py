"""Finding files in a side's checkout."""

import pytest

from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.worker.workspace.sides import Checkout


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("out/*.csv", ["out/a.csv"]),
        ("**/*.csv", ["out/a.csv", "out/deep/b.csv"]),
        ("out/**", ["out/a.csv", "out/deep/b.csv", "out/deep/c.txt"]),
        ("out/.*", ["out/.hidden.csv"]),
        ("out/circle/*.csv", ["out/circle/a.csv"]),
        ("out/away/**", []),
        ("*/*/credential", []),
    ],
)
def test_a_glob_neither_leaves_the_checkout_nor_runs_in_circles(tmp_path, pattern, found):
    dirs = SideDirs(tmp_path / "head", tmp_path / "given", isolated=True)
    (dirs.checkout / "out/deep").mkdir(parents=True)
    for name in ("a.csv", ".hidden.csv", "deep/b.csv", "deep/c.txt", "../../../credential"):
        (dirs.checkout / "out" / name).touch()
    (dirs.checkout / "out/circle").symlink_to(".")
    (dirs.checkout / "out/away").symlink_to(tmp_path)
    paths = Checkout(None, dirs, {}, {}).files(pattern)
    assert [str(path.relative_to(dirs.checkout)) for path in paths] == found
