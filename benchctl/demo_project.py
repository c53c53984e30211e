"""A small repository whose branch has a real slowdown, a real speed-up and one thing untouched."""

import os
import shlex
from pathlib import Path

from benchfleet_shared.git import OWN_IDENTITY, Git

BRANCH = "tidy-up"

_SUITE = """\
version: 1
suites:
  text:
    run: |
      {python} -S bench.py > "$BENCH_OUTPUT"
    results: {{format: custom-json, better: lower}}
    measure: {{budget: 60s, threshold: 5%}}
"""

_HARNESS = """\
import json, os, time
import text

WORDS = [f"word{n * n % 211}" for n in range(1500)]
LINE = " ".join(WORDS)
CASES = {
    "count_words": lambda: text.count_words(WORDS),
    "unique_words": lambda: text.unique_words(WORDS),
    "checksum": lambda: text.checksum(LINE[:3000]),
}

unsettled = open(os.environ["BENCH_ONLY"]).read().split()
rows = []
for name in unsettled or CASES:
    for _ in range(40):
        started = time.perf_counter_ns()
        CASES[name]()
        rows.append({"name": name, "unit": "ns", "value": time.perf_counter_ns() - started})
print(json.dumps(rows))
"""

_LIBRARY = """\
def count_words(words):
    counts = {{}}
    for word in words:
        {count}
    return counts


def unique_words(words):
    seen = {collection}
    for word in words:
        if word not in seen:
            seen.{add}(word)
    return sorted(seen)


def checksum(text):
    total = 0
    for character in text:
        total = (total * 31 + ord(character)) % 65521
    return total
"""


def create(path: Path, python: str) -> None:
    path.mkdir()
    git = Git(path, {"GIT_CONFIG_GLOBAL": os.devnull, **OWN_IDENTITY})

    def commit(message: str, **library: str) -> None:
        (path / "text.py").write_text(_LIBRARY.format(**library))
        git.run("add", "--all")
        git.run("commit", "--quiet", "--message", message)

    git.run("init", "--quiet", "--initial-branch=main")
    (path / ".benchfleet.yml").write_text(_SUITE.format(python=shlex.quote(python)))
    (path / "bench.py").write_text(_HARNESS)
    plain = "counts[word] = counts.get(word, 0) + 1"
    commit("Add the text helpers", count=plain, collection="[]", add="append")
    git.run("checkout", "--quiet", "-b", BRANCH)
    folded = "counts[word.lower()] = counts.get(word.lower(), 0) + 1"
    commit("Ignore case, and use a set", count=folded, collection="set()", add="add")
