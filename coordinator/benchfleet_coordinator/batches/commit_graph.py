"""The commits between a bisection's ends, and the paths that lead through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class CommitGraph:
    """The commits that `bad` has and `good` lacks."""

    good: str
    bad: str
    parents: Mapping[str, Sequence[str]]

    def main_path(self) -> list[str]:
        """A path from `good` to `bad`, through first parents where they lead to `good`."""
        children: dict[str, list[str]] = {}
        for sha, parents in self.parents.items():
            for parent in parents:
                children.setdefault(parent, []).append(sha)
        descendants = _reachable(self.good, children)
        path = [self.bad]
        while path[-1] != self.good:
            path.append(next(each for each in self.parents[path[-1]] if each in descendants))
        return path[::-1]

    def merged_paths(self, parent: str, merge: str) -> list[list[str]]:
        """The path along each branch that `merge` adds to `parent`.

        It starts where the branch last took in commits that `parent` has. An earlier start would
        count their changes as the branch's.
        """
        known = _reachable(parent, self.parents)

        def is_known(sha: str) -> bool:
            return sha in known or sha not in self.parents

        paths = []
        for tip in self.parents.get(merge, ()):
            path = [tip]
            while not is_known(path[-1]) and (parents := self.parents[path[-1]]):
                path.append(next(filter(is_known, reversed(parents)), parents[0]))
            if len(path) > 1:
                paths.append(path[::-1])
        return paths


def _reachable(start: str, edges: Mapping[str, Sequence[str]]) -> set[str]:
    found, waiting = {start}, [start]
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found
