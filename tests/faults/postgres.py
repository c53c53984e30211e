"""A PostgreSQL that can be stopped and started while other threads are in gRPC's calls."""

import subprocess
from pathlib import Path

from tests.support import services


class Postgres(services.Postgres):
    def _run(self, program, *arguments):
        # Popen's own `user` needs a true fork, whose child gRPC's fork handlers can crash.
        as_owner = ["runuser", "-u", self._user, "--"] if self._user else []
        command = [*as_owner, Path(services._INITDB).with_name(program), *arguments]
        done = subprocess.run(
            [*command, f"--pgdata={self._folder}/data"], cwd="/", capture_output=True, text=True
        )
        assert done.returncode == 0, done
