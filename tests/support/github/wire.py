"""An HTTP server that hands each request to one function."""

import contextlib
import json
import socket
import socketserver
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    status: int | None = None
    """Of its answer, whether or not that arrived."""

    @property
    def json(self):
        return json.loads(self.body or b"{}")


@dataclass
class Response:
    status: int
    content: object = b""
    """Bytes, or what to send as JSON."""
    headers: dict = field(default_factory=dict)


class RefusalError(Exception):
    def __init__(self, status, message, headers=None):
        super().__init__(message)
        content = {"message": message, "documentation_url": "https://docs.example.invalid"}
        self.response = Response(status, content, headers or {})


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        # Tests kill the programs that talk to us.
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def respond(self):
        url = urlsplit(self.path)
        body = self._body()
        query = dict(parse_qsl(url.query))
        request = Request(self.command, unquote(url.path), query, self.headers, body)
        response = self.server.answer(request) if body is not None else None
        if response is None:
            self.close_connection = True
            return
        content, headers = response.content, response.headers
        if not isinstance(content, bytes):
            content = json.dumps(content).encode()
            headers = {"Content-Type": "application/json; charset=utf-8"} | headers
        self.send_response(response.status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = respond  # noqa: N815

    def _body(self):
        """None if it was cut short. Git sends a large push in chunks."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            return body if len(body := self.rfile.read(length)) == length else None
        chunks = []
        while line := self.rfile.readline():
            chunks.append(self.rfile.read(int(line, 16) + 2)[:-2])
            if not chunks[-1]:
                return b"".join(chunks)
        return None

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingTCPServer):
    """`answer(request)` returns a Response, or None to hang up."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.connections = set()
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._open = True
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def close(self):
        self._open = False
        with contextlib.suppress(OSError):
            socket.create_connection(self.server_address).close()  # Wakes the thread.
        self._accepting.join()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        # Not serve_forever, which polls, and would make every test wait for it to stop.
        while self._open:
            self.handle_request()
