"""A scripted OpenAI-compatible server on a loopback socket. It proves the client, never the judging."""

import asyncio
import inspect
import socket
import threading
from contextlib import nullcontext

import orjson
from aiohttp import web

from tests.support.answers import (
    REFUSALS,
    Answer,
    chat_payload,
    default_reply,
    fill,
    messages_payload,
    responses_payload,
)

__all__ = ["Answer", "Endpoint", "default_reply", "fill"]

_PAYLOADS = {"responses": responses_payload, "messages": messages_payload}
_PORTS_USED = set()


def _listen():
    """A socket on a port that no earlier test had, since evalkit remembers what it learnt about an address."""
    while True:
        listening = socket.create_server(("127.0.0.1", 0), backlog=4096)
        if (port := listening.getsockname()[1]) not in _PORTS_USED:
            _PORTS_USED.add(port)
            return listening
        listening.close()


class Endpoint:
    """Serves chat completions, responses, Anthropic's messages and the model list under any path prefix.

    `reply(body)` returns text, a dict (sent as JSON text) or an `Answer`. It runs on the server's event
    loop, so it must not block: make it async, or return `Answer(delay=...)`.
    """

    def __init__(self, reply=default_reply, delay=0.0, slots=None, record=True):
        self.reply = reply
        self.delay = delay
        self.models = ["judge", "target"]
        # What was received: the bodies, and in step with them the headers and the paths with their queries.
        self.requests, self.headers, self.paths = [], [], []
        self.in_flight = self.peak = 0
        self._record = record
        self._slots = asyncio.Semaphore(slots) if slots else nullcontext()
        self._socket = _listen()
        self.origin = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"{self.origin}/v1"

    @property
    def model(self):
        return self.make_model()

    def make_model(self, name="judge", **settings):
        from evalkit.models.model import Model

        return Model(name, **{"base_url": self.url, "api_key": "test-key", **settings})

    def refuse(self, kind, times=None, when=lambda body: True):
        """Give a refusal of `answers.REFUSALS` to the requests that `when` picks, or to the first `times`."""
        otherwise, refusal, left = self.reply, REFUSALS[kind], times

        def reply(body):
            nonlocal left
            if left == 0 or not when(body):
                return otherwise(body)
            left = left and left - 1
            return refusal

        self.reply = reply

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self):
        server = web.Server(self._handle, access_log=None, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket, backlog=4096).start()

    async def _stop(self):
        await self._runner.cleanup()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def _handle(self, request):
        if request.method == "GET":
            return web.json_response({"object": "list", "data": [{"id": name} for name in self.models]})
        body = orjson.loads(await request.content.read())
        if self._record:
            self.requests.append(body)
            self.headers.append(request.headers)
            self.paths.append(request.path_qs)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            async with self._slots:
                answer = await self._answer(body)
        finally:
            self.in_flight -= 1
        if answer.drop:
            request.transport.abort()
            return web.Response()
        build = _PAYLOADS.get(request.path.rpartition("/")[2], chat_payload)
        payload = build(body, answer) if answer.payload is None else answer.payload
        content = payload if isinstance(payload, bytes) else orjson.dumps(payload)
        return web.Response(
            body=content, status=answer.status, headers=answer.headers, content_type="application/json"
        )

    async def _answer(self, body):
        answer = self.reply(body)
        if inspect.isawaitable(answer):
            answer = await answer
        if not isinstance(answer, Answer):
            answer = Answer(answer)
        if delay := answer.delay + (self.delay if answer.status == 200 else 0):
            await asyncio.sleep(delay)
        return answer
