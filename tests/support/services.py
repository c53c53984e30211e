"""A real PostgreSQL and a real S3 server, on loopback."""

import contextlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.waiting import run_command, until

_INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
)
HAS_POSTGRES = bool(_INITDB)
NGINX = shutil.which("nginx")
WEED = shutil.which("weed")


def free_ports(count):
    """Below the range that the kernel hands out, so that none is taken before it is used."""
    ports = []
    while len(ports) < count:
        port = 20_000 + secrets.randbelow(10_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            ports += [port] * (port not in ports)
    return ports


class Postgres(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        # It refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        [self._port] = free_ports(1)
        self._run("initdb", "--auth=trust", "--no-sync", "--username=bench", "--encoding=UTF8")
        self.start()
        self.callback(self.stop)

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", f"--options={options}", f"--log={self._folder}/log")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        server, name = f"postgresql://bench@127.0.0.1:{self._port}", f"t{secrets.token_hex(4)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [Path(_INITDB).with_name(program), *arguments, f"--pgdata={self._folder}/data"]
        # Not by `user=`, for which Python would fork beside gRPC's threads.
        as_user = ["runuser", "-u", self._user, "--"] if self._user else []
        run_command(*as_user, *command, cwd="/")


class S3(contextlib.ExitStack):
    """SeaweedFS."""

    def __init__(self, folder):
        super().__init__()
        keys = {"accessKey": "bench", "secretKey": secrets.token_hex(8)}
        identity = {"name": "bench", "credentials": [keys], "actions": ["Admin", "Read", "Write"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{p}.port{k}" for p in ("s3", "master", "volume", "filer") for k in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        command = [
            *(WEED, "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=20"),
            *("-s3", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        with (folder / "log").open("wb") as log:
            process = self.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
        self.callback(process.kill)
        self.env = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": keys["accessKey"],
            "AWS_SECRET_ACCESS_KEY": keys["secretKey"],
        }
        store = S3Store(
            "bench",
            endpoint=self.env["AWS_ENDPOINT_URL"],
            access_key_id=keys["accessKey"],
            secret_access_key=keys["secretKey"],
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

        def takes_a_blob():
            assert process.poll() is None, (folder / "log").read_text()
            with contextlib.suppress(BaseError, OSError):
                return store.put("up", b"x")  # The first makes the bucket.
            return None

        until(takes_a_blob, f"the S3 server, which logs to {folder}/log, to store a blob")

    def new_prefix(self):
        return f"s3://bench/{secrets.token_hex(4)}"


class Nginx(contextlib.ExitStack):
    """nginx in front of gRPC servers, with its default limits unless `directives` change them."""

    def __init__(self, folder, *backends, directives=""):
        super().__init__()
        folder.mkdir()
        [port] = free_ports(1)
        self.address = f"127.0.0.1:{port}"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/pid; error_log {folder}/log;
            user {folder.owner()} {folder.group()};
            events {{}}
            http {{
                access_log off;
                {"".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
                upstream coordinators {{ {"".join(f"server {each};" for each in backends)} }}
                server {{
                    listen {self.address} http2;
                    {directives}
                    location / {{ grpc_pass grpc://coordinators; }}
                }}
            }}
        """)
        command = [NGINX, "-p", folder, "-e", folder / "log", "-c", folder / "nginx.conf"]
        process = self.enter_context(subprocess.Popen(command))
        self.callback(process.kill)

        def listens():
            assert process.poll() is None, (folder / "log").read_text()
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return True
            return False

        until(listens, "nginx to listen")
