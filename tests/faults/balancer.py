"""A TCP load balancer with no health checks, whose connections can be cut."""

import asyncio
import contextlib
import threading
from dataclasses import dataclass, field


@dataclass(frozen=True)
class _AnswerLoss:
    """An answer to lose: the first that holds `answer`, on a connection that sent `request`."""

    request: bytes
    answer: bytes
    happened: threading.Event = field(default_factory=threading.Event)


class Balancer:
    """A TCP proxy that sends each connection to a random backend."""

    def __init__(self, rng):
        self.backends = {}
        """Each one's port on loopback, by its name."""
        self._rng = rng
        self._pairs = set()
        self._half_open = set()
        self._loss = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._call(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def cut(self, *, tell_backends):
        """Break every connection. Without `tell_backends`, the backends' ends stay half open."""
        self._call(self._cut(tell_backends))

    def lose_answer(self, request, answer):
        """Break a connection that sends `request`, in place of the reply that holds `answer`.

        Returns an event that is set once this has happened.
        """
        self._loss = _AnswerLoss(request, answer)
        return self._loss.happened

    def close(self):
        self._call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _cut(self, tell_backends):
        for client, backend in self._pairs:
            client.transport.abort()
            if not tell_backends:
                self._half_open.add(backend)

    async def _close(self):
        self._server.close()
        self.backends.clear()
        while serving := asyncio.all_tasks() - {asyncio.current_task()}:
            await self._cut(tell_backends=True)
            await asyncio.wait(serving, timeout=0.1)
        for backend in self._half_open:
            backend.transport.abort()

    async def _serve(self, from_client, client):
        with contextlib.closing(client), contextlib.suppress(OSError):
            if not (ports := list(self.backends.values())):
                return
            from_backend, backend = await asyncio.open_connection(
                "127.0.0.1", self._rng.choice(ports)
            )
            self._pairs.add((client, backend))
            awaited = []

            def passes_request(data):
                if (loss := self._loss) and loss.request in data:
                    awaited.append(loss)
                return True

            def passes_answer(data):
                for loss in awaited:
                    if loss.answer in data and not loss.happened.is_set():
                        loss.happened.set()
                        return False
                return True

            ways = [(from_client, backend, passes_request), (from_backend, client, passes_answer)]
            pumps = [asyncio.create_task(_pump(*way)) for way in ways]
            await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
            for pump in pumps:
                pump.cancel()
            self._pairs.remove((client, backend))
            if backend not in self._half_open:
                backend.close()


async def _pump(reader, writer, passes):
    with contextlib.suppress(OSError):
        while (data := await reader.read(1 << 16)) and passes(data):
            writer.write(data)
            await writer.drain()
