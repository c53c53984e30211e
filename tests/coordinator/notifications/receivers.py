"""A webhook and a mail server that keep what they are sent."""

import contextlib
import email
import email.policy
import json

from aiosmtpd.controller import Controller

from tests.support.github.wire import Response, Server
from tests.support.services import free_ports


class Webhook(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.requests = []
        self.status = 200
        server = Server(self._answer)
        self.callback(server.close)
        self.url = server.url

    def messages(self):
        return [json.loads(each.body) for each in self.requests]

    def titles(self):
        return [each["title"] for each in self.messages()]

    def _answer(self, request):
        if self.status == 200:
            self.requests.append(request)
        return Response(self.status, b"ok")


class Mailbox(contextlib.ExitStack):
    def __init__(self):
        super().__init__()
        self.mails = []
        [self.port] = free_ports(1)
        controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60)
        controller.start()
        self.callback(controller.stop)

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
