"""Sends the user's browser to GitHub with the manifest, and receives the code that it returns."""

import base64
import html
import json
import os
import queue
import secrets
import socketserver
import sys
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from benchctl.output.terminal import say_lines
from benchfleet_shared.errors import InputError


class _SetupServer(socketserver.ThreadingTCPServer):
    """Serves the form, then receives the code. Both need `state`, which only the terminal shows."""

    allow_reuse_address = True
    daemon_threads = True  # Browsers open connections that they never use.

    def __init__(self, port: int, form_url: str, manifest: dict[str, object]) -> None:
        super().__init__(("127.0.0.1", port), _SetupHandler)
        self.port = self.server_address[1]
        self.state = secrets.token_urlsafe(24)
        self.codes: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.url = f"http://127.0.0.1:{self.port}/?state={self.state}"
        manifest = manifest | {"redirect_url": f"http://127.0.0.1:{self.port}/created"}
        self.form = (
            f'<form method="post" action="{html.escape(form_url)}?state={self.state}">'
            f'<input type="hidden" name="manifest" value="{html.escape(json.dumps(manifest))}">'
            "<button>Continue to GitHub</button></form><script>document.forms[0].submit()</script>"
        )


class _SetupHandler(BaseHTTPRequestHandler):
    server: _SetupServer

    def do_GET(self) -> None:
        query = dict(parse_qsl(self.path.partition("?")[2]))
        if not secrets.compare_digest(query.get("state", "").encode(), self.server.state.encode()):
            self._respond(403, "This is not the link that benchctl printed.")
        elif "code" not in query:
            self._respond(200, self.server.form)
        else:
            try:
                self._respond(200, "Almost done. Go back to the terminal.")
            finally:
                self.server.codes.put(query["code"])

    def log_message(self, *_: object) -> None:
        """Logs nothing, because a request's line holds the code."""

    def _respond(self, status: int, body: str) -> None:
        page = f"<!doctype html><title>benchfleet</title>{body}".encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(page)


def ask_for_code(form_url: str, manifest: dict[str, object], port: int, open_browser: bool) -> str:
    """Waits until the user has confirmed the App on GitHub, and returns the one-time code."""
    try:
        server = _SetupServer(port, form_url, manifest)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: {error}; choose another --port") from error
    say_lines("Open this page, and confirm on GitHub:", f"  {server.url}")
    if open_browser and _has_desktop():
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    else:
        say_lines(
            "If your browser is on another machine, first run this there:",
            f"  ssh -N -L {server.port}:127.0.0.1:{server.port} THIS-MACHINE",
            "If you cannot use ssh, paste this into that browser's address bar:",
            f"  data:text/html;base64,{base64.b64encode(server.form.encode()).decode()}",
            "GitHub then sends you to a page that does not load. Copy that page's address, press",
            "Ctrl-C here, and within an hour repeat this command with --code 'THAT ADDRESS'.",
        )
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            return server.codes.get()
        finally:
            server.shutdown()


def _has_desktop() -> bool:
    """Returns whether there is a desktop. Without one, a text browser would take the terminal."""
    signs = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "darwin" or any(map(os.environ.get, signs))
