"""The variables that a job inherits."""

from pathlib import Path

from benchfleet_agent.environment import job_environment


def test_a_job_gets_neither_our_python_nor_our_tokens_unless_kept():
    environ = {
        "PATH": "/venv/bin:/usr/bin",
        "VIRTUAL_ENV": "/venv",
        "BENCHFLEET_JOIN_TOKEN": "x",
        "CC": "clang",
    }
    assert job_environment(environ, Path("/venv"), []) == {"PATH": "/usr/bin", "CC": "clang"}
    assert job_environment(environ, Path("/venv"), ["PATH"])["PATH"] == "/venv/bin:/usr/bin"
