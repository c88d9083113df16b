"""The one way to call a model: paced, retried, within a deadline and a budget, and never on a cut prompt."""

import asyncio
from dataclasses import replace

from evalkit.errors import RowError, StopError
from evalkit.jobs import Job, Role
from evalkit.models import truncation
from evalkit.models.api_errors import ApiError, Forbidden, final_error
from evalkit.models.budget import budget_of, require_price
from evalkit.models.http import ConnectionFailed, read_response, transport_of
from evalkit.models.json_replies import json_object
from evalkit.models.request_body import SCHEMA_IGNORED
from evalkit.models.requests import GREETING, Reply, Request
from evalkit.models.retries import RetriedRequest
from evalkit.models.settings import ModelSettings
from evalkit.models.tokens import count_tokens


async def complete(model: ModelSettings, request: Request, job: Job, role: Role) -> Reply:
    """Ask the model, and add what that used to the job. Await this inside `run` or `run_each`.

    Raises RowError when this request cannot succeed, and StopError when none can. A reply that ran out of
    tokens is returned, with the finish reason "length".
    """
    tokens = count_tokens(request)
    try:
        call, reply = await _within_budget(model, request, tokens, job, role)
    except Forbidden:
        # If a harmless request is forbidden too, that stops the work.
        await _within_budget(model, GREETING, count_tokens(GREETING), job, role)
        raise RowError(
            f"The endpoint of {model.name!r} blocked this request (403), though it takes others. "
            "A firewall or a filter may object to the row's text."
        ) from None
    server, read = call.server, call.reported.input_tokens
    server.longest_read = max(server.longest_read, read)
    if truncation.is_window_sized(read) and read == server.longest_read and read not in server.windows:
        brief = replace(model, max_output_tokens=16)
        longer, _ = await _within_budget(brief, truncation.lengthened(request), tokens, job, role)
        server.windows[read] = longer.reported.input_tokens <= read
    if server.windows.get(read) or truncation.is_far_below(request, tokens, read):
        raise truncation.cut_error(model.name, tokens, read)
    if request.schema and not server.obeys_schemas and reply.finish_reason == "stop":
        if json_object(reply.text).keys() & request.schema.get("properties", {}).keys():
            server.obeys_schemas = True
        else:
            server.lacks |= {SCHEMA_IGNORED}
    return reply


async def list_models(model: ModelSettings) -> list[str]:
    root = model.address.root
    try:
        response = await asyncio.wait_for(transport_of(model).send("models", None), min(model.timeout, 20))
    except (ConnectionFailed, TimeoutError) as error:
        raise StopError(
            f"Cannot connect to {root} ({str(error) or 'no answer'}). Check base_url, and that it is running."
        ) from None
    # Ollama without a model gives null for its list.
    found = read_response(
        model, response._replace(content=response.content.replace(b'"data":null', b'"data":[]')), "data"
    )
    if isinstance(found, ApiError):
        refusal = final_error(model, None, found) if found.status in (401, 403) else None
        raise refusal or StopError(
            f"{root} does not list its models ({found}). Give the model's name yourself."
        )
    return sorted({str(entry["id"]) for entry in found["data"] if isinstance(entry, dict) and "id" in entry})


async def _within_budget(
    model: ModelSettings, request: Request, tokens: int, job: Job, role: Role
) -> tuple[RetriedRequest, Reply]:
    written = min(request.expected_output_tokens, model.max_output_tokens or request.expected_output_tokens)
    call = RetriedRequest(model, request, tokens + written, job, role)
    if job.budget is None:
        return call, await call.reply()
    require_price(model)
    budget, expected = budget_of(job), model.cost(tokens, written) or 0.0
    held = await budget.reserve(job, job.budget, model, expected)
    try:
        return call, await call.reply()
    finally:
        budget.release(held, model, call.paid.cost / expected if call.paid.cost and expected else None)
