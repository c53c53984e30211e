"""A bare repository on disk, served over git's smart HTTP."""

import os
import subprocess
from urllib.parse import urlencode

from tests.support.github.wire import Response


class BareRepository:
    def __init__(self, path, source):
        """It is created if it is missing, and takes the commits that it lacks from `source`."""
        self.path = path
        self._source = source
        if not path.exists():
            init = [
                "git",
                "init",
                "--quiet",
                "--bare",
                "--template=",
                "--initial-branch=main",
                path,
            ]
            subprocess.run(init, check=True)

    def commit(self, ref):
        """Its SHA, or None."""
        found = self._git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return found.stdout.strip() if found.returncode == 0 else None

    def set_ref(self, ref, sha):
        """None deletes it."""
        if sha and self._source and not self.commit(sha):
            self._git("fetch", "--quiet", "--no-tags", "--no-auto-maintenance", self._source, sha)
        done = self._git("update-ref", *([ref, sha] if sha else ["-d", ref]))
        assert done.returncode == 0, done.stderr

    def serve(self, request, path):
        """Whoever calls this has checked who may push."""
        env = {
            "PATH": os.environ["PATH"],
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROJECT_ROOT": str(self.path),
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": urlencode(request.query),
            "REQUEST_METHOD": request.method,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        # As on GitHub, a commit can be fetched by its SHA.
        command = ["git", "-c", "uploadpack.allowAnySHA1InWant=true"]
        command += ["-c", "http.receivepack=true", "http-backend"]
        output = subprocess.run(command, env=env, input=request.body, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.pop("Status", "200")[:3]), content, headers)

    def _git(self, *arguments):
        command = ["git", f"--git-dir={self.path}", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)


class RefsOnly:
    """For tests that never fetch: any SHA is a commit, and no process is started."""

    def __init__(self):
        self._refs = {"refs/heads/main": "b" * 40}

    def commit(self, ref):
        return self._refs.get(ref) if ref.startswith("refs/") else ref

    def set_ref(self, ref, sha):
        self._refs[ref] = sha

    def serve(self, request, path):
        return Response(404)
