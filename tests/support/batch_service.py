"""A stand-in for the Files and Batch APIs, beside the scripted endpoint. Results come back in reverse."""

from itertools import count

import orjson
from aiohttp import web

from tests.support.answers import chat_payload, input_tokens
from tests.support.endpoint import Endpoint


class BatchService(Endpoint):
    """`ending` is the status that a batch takes when it is next looked at, having answered `share` of it."""

    def __init__(self):
        super().__init__()
        self.files, self.batches, self.lines, self.seen = {}, {}, [], []
        self.ending, self.share = "completed", 1.0
        self.lose_confirmation = False
        # A batch fails if the running ones would then hold more input tokens than this.
        self.queue_limit = None
        # Azure's batch deployments take no live requests.
        self.takes_live = True
        # Pairs of a method and "files" or "batches" that the key has no permission for.
        self.refused = set()
        self._ids = count(1)

    async def _handle(self, request):
        path = request.path.split("/")
        kind = next((part for part in path if part in ("files", "batches")), None)
        if kind is None and not self.takes_live:
            return web.json_response({"error": {"code": "OperationNotSupported"}}, status=400)
        if kind is None:
            return await super()._handle(request)
        self.seen.append((request.path_qs, request.headers))
        if (request.method, kind) in self.refused:
            return web.json_response({"error": {"message": "Missing permission."}}, status=403)
        request._client_max_size = 0
        handler = self._on_files if kind == "files" else self._on_batches
        return await handler(request, *path[path.index(kind) + 1 :])

    def _keep(self, content):
        self.files[name := f"file-{next(self._ids)}"] = content
        return name

    async def _on_files(self, request, name=None, content=None):
        if name is None:
            form = await request.post()
            assert form["purpose"] == "batch"
            with form["file"].file as file:
                return web.json_response({"id": self._keep(file.read()), "status": "processed"})
        if name not in self.files:
            return web.json_response({"error": {"message": "No such file."}}, status=404)
        if content:
            return web.Response(body=self.files[name])
        del self.files[name]
        return web.json_response({"id": name, "deleted": True})

    async def _on_batches(self, request, name=None, cancel=None):
        if name is None and request.method == "GET":
            return web.json_response({"data": list(self.batches.values()), "has_more": False})
        if name is None:
            batch = {"id": f"batch-{next(self._ids)}", "status": "in_progress", **await request.json()}
            self.batches[batch["id"]] = batch
            running = [each for each in self.batches.values() if each["status"] == "in_progress"]
            queued = sum(input_tokens(line["body"]) for each in running for line in self._requests_of(each))
            if self.queue_limit and queued > self.queue_limit:
                await self._end(batch, "failed")
            else:
                self.lines += self._requests_of(batch)
            return web.json_response(batch, status=500 if self.lose_confirmation else 200)
        batch = self.batches[name]
        if batch["status"] == "in_progress" and (cancel or self.ending != "in_progress"):
            await self._end(batch, "cancelled" if cancel else self.ending)
        return web.json_response(batch)

    def _requests_of(self, batch):
        return [orjson.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    async def _end(self, batch, status):
        batch["status"] = status
        if status == "failed":
            limit = f" Limit: {self.queue_limit:,} enqueued tokens." if self.queue_limit else ""
            batch["errors"] = {
                "data": [{"code": "token_limit_exceeded", "message": f"Too many are enqueued.{limit}"}]
            }
            return
        requests, files = self._requests_of(batch), {}
        for number, line in reversed(list(enumerate(requests))):
            result = {"custom_id": line["custom_id"], "response": None, "error": {"message": "It expired."}}
            if number < self.share * len(requests):
                answer = await self._answer(line["body"])
                body = answer.payload or chat_payload(line["body"], answer)
                result |= {"response": {"status_code": answer.status, "body": body}, "error": None}
            failed = result["error"] or result["response"]["status_code"] != 200
            files.setdefault("error_file_id" if failed else "output_file_id", []).append(orjson.dumps(result))
        batch |= {key: self._keep(b"\n".join(lines)) for key, lines in files.items()}
