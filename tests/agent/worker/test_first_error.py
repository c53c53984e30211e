"""The first error in a failed build's output."""

import shutil
import subprocess

import pytest

from benchfleet_agent.worker.reporting.first_error import FirstError

BEFORE = b"cc -Werror -c error.c\nwarning: unused\n0 errors\nCompiling thiserror v1.0\n"
AFTER = b"".join(b"[%d%%] Building another file\n" % n for n in range(2000))


def excerpt(output, chunk_bytes=1 << 16):
    reader = FirstError()
    for start in range(0, len(output), chunk_bytes):
        reader.write(output[start : start + chunk_bytes])
    return reader.with_end(output[-16_000:]).splitlines()


@pytest.mark.parametrize(
    ("command", "files", "words"),
    [
        ("g++ -fdiagnostics-color=always a.cpp", {"a.cpp": "int main() { return x; }"}, "a.cpp:1:21: error:"),
        ("g++ a.cpp", {"a.cpp": "#include <nothing>"}, "fatal error: nothing"),
        ("g++ a.cpp", {"a.cpp": "int f(); int main() { return f(); }"}, "undefined reference to"),
        ("go vet a.go", {"a.go": "package main\nfunc main() { x() }"}, "a.go:2:15:"),
        ("rustc a.rs", {"a.rs": "fn main() { let a: u8 = (); }"}, "error[E0308]"),
        ("cmake -P a.cmake", {"a.cmake": "nothing()"}, "CMake Error at"),
        ("python3 a.py", {"a.py": "import nothing"}, "Traceback"),
        ("bash a.sh", {"a.sh": "nothing"}, "nothing: command not found"),
    ],
)  # fmt: skip
@pytest.mark.slow
def test_a_real_tools_error_comes_before_the_last_lines(command, files, words, tmp_path, needs):
    needs(shutil.which(command.split()[0]), command)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    printed = subprocess.run(command.split(), cwd=tmp_path, capture_output=True).stderr
    for chunk_bytes in (7, 1 << 16):
        lines = excerpt(BEFORE + printed + AFTER, chunk_bytes)
        assert words in lines[0]
        assert (lines[12], lines[-1], len(lines)) == ("…", "[1999%] Building another file", 28)


@pytest.mark.parametrize(("after", "first", "count"), [(3, "line 8", 15), (20, "error: it", 21)])
def test_no_line_is_shown_twice_when_the_error_is_near_the_end(after, first, count):
    before = b"".join(b"line %d\n" % n for n in range(19))
    lines = excerpt(before + b"error: it\n" + b"more\n" * after)
    assert (lines[0], len(lines)) == (first, count)


def test_without_an_error_the_last_lines_are_shown():
    assert excerpt(BEFORE + AFTER) == AFTER.decode().splitlines()[-15:]
