"""A git host on loopback, which can be made to accept connections and never answer."""

import contextlib
import os
import socket
import subprocess
import threading


class GitHost(contextlib.ExitStack):
    """`git daemon`, serving the repositories in one folder."""

    def __init__(self, folder, **settings):
        """`settings` are for git's section `uploadpack`."""
        super().__init__()
        self.is_silent = False
        self.ignored = []
        """The connections that were accepted while it was silent."""
        self._server = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self._server.getsockname()[1]}"
        self._command = ["git"]
        for key, value in ({"allowFilter": True, "allowAnySHA1InWant": True} | settings).items():
            self._command += ["-c", f"uploadpack.{key}={value}"]
        self._command += ["daemon", "--inetd", "--export-all", f"--base-path={folder}"]
        self._command += ["--enable=receive-pack", "--log-destination=none"]
        self._processes = []
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        self.callback(self._stop)

    def url(self, repo):
        return f"git://{self.address}/{repo.path.name}"

    def _serve(self):
        with contextlib.suppress(OSError):
            while connection := self._server.accept()[0]:
                if self.is_silent:
                    self.ignored.append(connection)
                    continue
                with connection:
                    streams = {
                        "stdin": connection,
                        "stdout": connection,
                        "stderr": subprocess.DEVNULL,
                    }
                    # Without the settings with which a test may have meant to affect clients.
                    env = {"PATH": os.environ["PATH"]}
                    self._processes.append(subprocess.Popen(self._command, env=env, **streams))

    def _stop(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        for connection in self.ignored:
            connection.close()
        for process in self._processes:
            process.kill()
            process.wait()
