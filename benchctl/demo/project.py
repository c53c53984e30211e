"""A small repository whose branch slows one function down, speeds one up and leaves one alone."""

import os
import shlex
from pathlib import Path

from benchfleet_shared.git.command import OWN_IDENTITY, Git

BRANCH = "tidy-up"
MATRIX_SUITE = "text-by-allocator"

_SUITE = """\
version: 1
suites:
  text:
    run: |
      {python} -S bench.py > "$BENCH_OUTPUT"
    results: {{format: custom-json, better: lower, repeats: true}}
    measure: {{budget: 60s, threshold: 5%}}
"""

# A short budget, since a trend needs many runs.
_LATER_SUITES = """\
version: 1
suites:
  text:
    run: |
      {python} -S bench.py | tee timings.json > "$BENCH_OUTPUT"
      echo "Timed $BENCH_SIDE."
    results: {{format: custom-json, better: lower, repeats: true}}
    artifacts: [timings.json]
    measure: {{budget: 2s, threshold: 5%}}
  {matrix}:
    run: |
      export PYTHONMALLOC=$MATRIX_ALLOCATOR PYTHONHASHSEED=$INPUT_SEED
      {python} -S bench.py > "$BENCH_OUTPUT"
    results: {{format: custom-json, better: lower, repeats: true}}
    sides: head
    matrix: {{allocator: [pymalloc, malloc, debug]}}
    inputs:
      seed: {{default: random, pattern: 'random|\\d{{1,9}}', description: Python's hash seed.}}
    measure: {{min-rounds: 10, max-rounds: 10}}
"""

# Each commit's subject, and what it replaces in the library. Two of them change its speed.
_HISTORY = [
    ("Rename the running total", {"total": "value"}),
    ("Describe count_words", {"    counts = ": '    """How often each occurs."""\n    counts = '}),
    ("Describe unique_words", {"    seen = ": '    """In order."""\n    seen = '}),
    ("Explain the modulus", {"65521": "65521  # The largest prime of 16 bits."}),
    ("Shorten a name", {"character": "char"}),
    ("Annotate checksum", {"checksum(text)": "checksum(text: str) -> int"}),
    ("Keep the words seen in a set", {"seen = []": "seen = set()", "append": "add"}),
    ("Annotate count_words", {"count_words(words)": "count_words(words: list) -> dict"}),
    ("Checksum code points as UTF-32", {"ord(char)": 'int(char.encode("utf-32-be").hex(), 16)'}),
    ("Annotate unique_words", {"unique_words(words)": "unique_words(words: list) -> list"}),
    ("Describe checksum", {"    value = 0": '    """Of 16 bits."""\n    value = 0'}),
    ("Rename the counts", {"counts": "tally"}),
    ("Rename the words seen", {"seen": "found"}),
    ("Say which order", {"In order.": "In alphabetical order."}),
    ("Describe the module", {"def count_words": '"""Text helpers."""\n\n\ndef count_words'}),
]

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
    """Creates the repository at `path`, with `main` and the branch to compare."""
    path.mkdir()
    git = _git(path)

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


def add_history(path: Path, python: str) -> list[str]:
    """Adds more commits to `main`, and returns them."""
    git, library, commits = _git(path), path / "text.py", []
    git.run("checkout", "--quiet", "main")
    suites = _LATER_SUITES.format(python=shlex.quote(python), matrix=MATRIX_SUITE)
    (path / ".benchfleet.yml").write_text(suites)
    for subject, edits in _HISTORY:
        for old, new in edits.items():
            library.write_text(library.read_text().replace(old, new))
        git.run("commit", "--quiet", "--all", "--message", subject)
        commits.append(git.text("rev-parse", "HEAD"))
    return commits


def _git(path: Path) -> Git:
    return Git(path, {"GIT_CONFIG_GLOBAL": os.devnull, **OWN_IDENTITY})
