"""The Batch API of OpenAI and Azure OpenAI: files of requests go up, and files of results come back."""

import logging
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx2
import msgspec
import openai
from openai.types import Batch

from evalkit.concurrency.event_loop import run
from evalkit.errors import RowError, SettingError, StopError
from evalkit.jobs import Usage
from evalkit.models.answers import priced_usage, read_payload, read_reply
from evalkit.models.api_errors import ApiError, Forbidden, final_error, read_api_error, rejection
from evalkit.models.request_body import build_body, encode, provider_for, refused_feature
from evalkit.models.requests import Reply, Request
from evalkit.models.response import Response
from evalkit.models.server_state import abilities_of
from evalkit.models.settings import ModelSettings
from evalkit.models.transports import credentials_of
from evalkit.secrets import scrub

# OpenAI's limits for one file. Azure takes the same size, and twice the requests.
MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
ENDED = ("completed", "failed", "expired", "cancelled")


class Rephrase(Exception):
    """The endpoint refused a parameter. That is now remembered, so the request can be sent again."""


class QueueFull(RowError):
    """A whole batch failed, because the provider's queue takes only so many tokens."""

    @property
    def limit(self) -> float:
        stated = re.search(r"limit\D{0,8}(\d[\d,]*)|(\d[\d,]*) enqueued", str(self), re.I)
        return int((stated[1] or stated[2]).replace(",", "")) if stated else math.inf


def require_batch_api(model: ModelSettings) -> None:
    if model.function or model.api == "anthropic":
        raise SettingError(
            f"batch=True needs the Batch API of OpenAI or Azure, which {model.name!r} does not use."
        )
    if isinstance(model.client, openai.AsyncOpenAI):
        raise SettingError("batch=True needs a plain openai client. Pass OpenAI(), not AsyncOpenAI().")


class BatchApi:
    """One model's endpoint. A failure to reach it is a StopError: the batches go on, and can be resumed."""

    def __init__(self, model: ModelSettings) -> None:
        require_batch_api(model)
        self.model = model
        self._lacks = abilities_of(model).lacks
        self._provider = provider_for(model, self._lacks)
        self._written: set[str] = set()
        old_form = model.address.is_deployment_form
        is_azure = old_form or ".azure." in str(urlsplit(model.address.root).hostname)
        self._url = f"{'' if old_form else '/v1'}/{self._provider.operation}"
        # Azure wants this one endpoint for every batch, and reads each line's own.
        self._endpoint: Any = "/chat/completions" if is_azure else self._url

    def line(self, item: str, request: Request) -> bytes:
        self._written.add(item)
        body = build_body(self.model, request, self._lacks)
        return encode({"custom_id": item, "method": "POST", "url": self._url, "body": body}) + b"\n"

    def upload(self, path: Path) -> str:
        with self._client() as client, path.open("rb") as file:
            uploaded = client.files.create(file=("evalkit.jsonl", file, "application/jsonl"), purpose="batch")
            # Azure checks a file before a batch may use it.
            if str(uploaded.status) in ("pending", "running"):
                client.files.wait_for_processing(uploaded.id, poll_interval=2)
            return uploaded.id

    def create(self, file: str) -> str:
        # The SDK's own retry could start, and pay for, the batch twice.
        with self._client() as client:
            batches = client.with_options(max_retries=0).batches
            return batches.create(input_file_id=file, endpoint=self._endpoint, completion_window="24h").id

    def find(self, file: str) -> str | None:
        """The batch that was started on a file, if the answer to `create` was lost."""
        with self._client() as client:
            return next(
                (batch.id for batch in client.batches.list(limit=100) if batch.input_file_id == file), None
            )

    def retrieve(self, batch: str) -> Batch | None:
        """The batch as it stands, or None if the provider no longer knows it."""
        with self._client() as client, suppress(openai.NotFoundError):
            return client.batches.retrieve(batch)
        return None

    def cancel(self, batch: str) -> None:
        # It may have ended in the meantime.
        with self._client() as client, suppress(openai.ConflictError, openai.BadRequestError):
            client.batches.cancel(batch)

    def results(self, batch: Batch) -> Iterator[tuple[str, bytes]]:
        """Each item's id and line, in no order. A line that is no result leaves its item unanswered."""
        for file in filter(None, (batch.output_file_id, batch.error_file_id)):
            with self._client() as client, suppress(openai.NotFoundError):
                for line in client.files.content(file).content.splitlines():
                    with suppress(msgspec.DecodeError, UnicodeError, LookupError, TypeError):
                        yield str(msgspec.json.decode(line)["custom_id"]), line

    def delete(self, *files: str | None) -> None:
        for file in filter(None, files):
            with self._client() as client, suppress(openai.NotFoundError):
                try:
                    client.files.delete(file)
                except openai.PermissionDeniedError:
                    # No retry can help, and stopping would keep results that are paid for out of reach.
                    logging.getLogger("evalkit").warning(
                        "The key may not delete %s at %s. Delete it there.", file, self.model.shown_url
                    )

    def reply(self, item: str, line: bytes, request: Request, spend: Callable[[Usage], None]) -> Reply:
        """The reply in a line of results; `spend` is told its use, at the listed price. Raises RowError or Rephrase."""
        model, result = self.model, msgspec.json.decode(line)
        response = result.get("response") or {"status_code": 500, "body": {"error": result.get("error")}}
        answer = Response(response.get("status_code") or 500, {}, msgspec.json.encode(response.get("body")))
        found: Any = read_payload(answer, self._provider.answer_field, model)
        if not isinstance(found, ApiError):
            counts, found = read_reply(found, self._provider, model, request)
            spend(priced_usage(model, counts, request, found))
        if isinstance(found, Reply):
            return found
        if isinstance(found, RowError):
            raise found
        unanswered = (
            f"The batch did not answer this row ({found.message.rstrip('.')}). "
            "Resume the run to send it again, or with batch=False to finish it live."
        )
        if found.says("token_limit_exceeded|enqueued"):
            raise QueueFull(unanswered)
        if error := final_error(model, request, found):
            raise RowError(str(error))
        if found.status != 400:
            raise RowError(unanswered)
        # A request that was sent earlier may still have had what the endpoint is now known to lack.
        lacks = self._lacks if item in self._written else frozenset()
        if feature := refused_feature(model, request, lacks, found.words):
            abilities_of(model).lacks |= {feature}
            raise Rephrase(str(found))
        raise rejection(model, found)

    @contextmanager
    def _client(self) -> Iterator[openai.OpenAI]:
        model, credentials = self.model, credentials_of(self.model)
        try:
            if isinstance(model.client, openai.OpenAI):
                yield model.client
            else:
                # Made anew for each step, since a token does not last the day that a batch may take.
                with _own_client(model, run(credentials.headers())) as client:
                    yield client
        except openai.APIStatusError as error:
            refusal = read_api_error(error.status_code, error.body, model.secrets)
            fatal = None if error.status_code in (404, 405) else final_error(model, None, refusal)
            fatal = fatal.as_stop() if isinstance(fatal, Forbidden) else fatal
            advice = "Resume to try again, or with batch=False to judge live."
            problem = fatal or f"The Batch API at {model.shown_url} refused ({refusal}). {advice}"
            raise StopError(str(problem)) from None
        except openai.APIError as error:
            raise StopError(
                f"The Batch API at {model.shown_url} cannot be reached ({type(error).__name__}). "
                "Its batches go on; resume the run to collect them."
            ) from None


def _own_client(model: ModelSettings, headers: dict[str, str]) -> openai.OpenAI:
    where = model.address

    def sign(request: httpx2.Request) -> None:
        # The SDK adds these from the environment, whichever endpoint it is calling.
        for name in ("authorization", "openai-organization", "openai-project"):
            request.headers.pop(name, None)
        request.headers.update(headers)

    return openai.OpenAI(
        base_url=re.sub(r"/deployments/[^/]+$", "", where.root) if where.is_deployment_form else where.root,
        api_key="unused",
        default_query=dict(where.query) | ({"api-version": where.api_version} if where.api_version else {}),
        http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [sign]}),
        max_retries=5,
    )


def unanswered(batch: Batch | None) -> bytes:
    """The line of results that stands in for each item that a batch left out."""
    errors = (batch.errors.data or [])[:3] if batch and batch.errors else []
    ending = f"it ended as {batch.status}" if batch else "the provider no longer has it"
    message = scrub("; ".join([ending, *(str(error.message) for error in errors)]))
    return msgspec.json.encode({"error": {"message": message, "code": errors and errors[0].code}})
