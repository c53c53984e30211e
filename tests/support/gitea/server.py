"""The Gitea process and its accounts."""

import contextlib
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import httpx

from tests.support.services import free_ports
from tests.support.waiting import run_command, until

GITEA = shutil.which("gitea")
ADMIN = "site-admin"
_PASSWORD = "not-a-secret-1"
_SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$16
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[webhook]
ALLOWED_HOST_LIST = loopback
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        # It refuses to run as root, and another user may not be able to reach its file.
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        program = shutil.copy(GITEA, self._folder)
        [port] = free_ports(1)
        settings = self._folder / "app.ini"
        settings.write_text(_SETTINGS.format(user=user.pw_name, port=port))
        as_user = []
        if os.geteuid() == 0:
            for path in (self._folder, settings):
                shutil.chown(path, user.pw_uid)
            as_user = [
                "setpriv",
                f"--reuid={user.pw_uid}",
                f"--regid={user.pw_gid}",
                "--clear-groups",
            ]
        command = [*as_user, program, f"--work-path={self._folder}", f"--config={settings}"]
        place = {
            "cwd": self._folder,
            "env": {"PATH": os.defpath, "HOME": str(self._folder), "USER": user.pw_name},
        }
        self.log_path = self._folder / "web.log"
        with self.log_path.open("wb") as log:
            process = subprocess.Popen([*command, "web"], stdout=log, stderr=log, **place)
        self.enter_context(process)
        self.callback(process.kill)
        self.url = f"http://127.0.0.1:{port}"
        self._http = self.enter_context(httpx.Client(base_url=f"{self.url}/api/v1", timeout=120))

        def answers():
            assert process.poll() is None, self.log_path.read_text()
            with contextlib.suppress(httpx.TransportError):
                return self._http.get("/version").is_success
            return False

        until(answers, "Gitea to answer")
        account = [f"--username={ADMIN}", f"--password={_PASSWORD}", "--email=a@example.invalid"]
        run_command(*command, "admin", "user", "create", "--admin", *account, **place)
        self._users = {ADMIN}
        self._tokens = {}

    def call(self, login, method, path, body=None):
        """Calls the API as this user, who is created if need be, and returns the JSON."""
        response = self._http.request(method, path, json=body, auth=self._credentials(login))
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    def token(self, login, *scopes):
        if (login, scopes) not in self._tokens:
            body = {"name": " ".join(scopes), "scopes": scopes}
            self._tokens[login, scopes] = self.call(login, "POST", f"/users/{login}/tokens", body)
        return self._tokens[login, scopes]["sha1"]

    def git_url(self, login, repository):
        """A URL with which this user can push."""
        return self.url.replace("//", f"//{':'.join(self._credentials(login))}@") + f"/{repository}"

    def add_user(self, login):
        if login not in self._users:
            account = {"username": login, "password": _PASSWORD, "must_change_password": False}
            self.call(
                ADMIN, "POST", "/admin/users", account | {"email": f"{login}@example.invalid"}
            )
            self._users.add(login)

    def _credentials(self, login):
        self.add_user(login)
        return login, _PASSWORD
