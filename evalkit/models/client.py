"""The one way to call a model: paced, retried, within a deadline and a budget, and never on a cut prompt."""

import asyncio
import re
from dataclasses import replace

from evalkit.errors import StopError
from evalkit.jobs import Job, Role
from evalkit.models import truncation
from evalkit.models.answers import read_payload, require_answer
from evalkit.models.api_errors import ApiError, Rejected, final_error
from evalkit.models.json_replies import json_object
from evalkit.models.request_body import SCHEMA_IGNORED
from evalkit.models.requests import GREETING, Reply, Request
from evalkit.models.response import ConnectionFailed
from evalkit.models.retries import RetriedRequest
from evalkit.models.server_state import abilities_of
from evalkit.models.settings import ModelSettings
from evalkit.models.transports import transport_of

# After this many equal rejections and no answer, a harmless request shows whether the rows are the cause.
_SAME_REJECTIONS = 8
# Only the count of input tokens, or the status, of a probe is read.
PROBE_TOKENS = 16


async def complete(model: ModelSettings, request: Request, job: Job, role: Role) -> Reply:
    """Ask the model, and add what that used to the job. Await this inside `run` or `run_each`.

    Raises RowError when this request cannot succeed, and StopError when none can. A reply that ran out of
    tokens after it began to answer is returned, with the finish reason "length".
    """
    call = RetriedRequest(model, request, job, role)
    try:
        reply = await call.reply()
    except Rejected as rejected:
        await _stop_if_all_are_rejected(call, rejected)
        raise
    await _require_whole_prompt(call)
    abilities = abilities_of(model)
    if request.schema and not abilities.obeys_schemas and reply.finish_reason == "stop":
        if json_object(reply.text).keys() & request.schema.get("properties", {}).keys():
            abilities.obeys_schemas = True
        else:
            abilities.lacks |= {SCHEMA_IGNORED}
    return require_answer(reply, model)


async def probe(model: ModelSettings, request: Request, job: Job, role: Role) -> None:
    """Send a request of the same form that holds no row, to learn what the endpoint refuses."""
    instructions = [message for message in request.messages[:1] if message["role"] == "system"]
    harmless = replace(request, messages=[*instructions, *GREETING.messages])
    await RetriedRequest(model, harmless, job, role, is_probe=True).reply()


async def list_models(model: ModelSettings) -> list[str]:
    where = model.shown_url
    try:
        response = await asyncio.wait_for(transport_of(model).send("models", None), min(model.timeout, 20))
    except (ConnectionFailed, TimeoutError) as error:
        raise StopError(
            f"Cannot connect to {where} ({str(error) or 'no answer'}). Check base_url, and that it is running."
        ) from None
    # Ollama without a model gives null for its list.
    response = response._replace(content=response.content.replace(b'"data":null', b'"data":[]'))
    found = read_payload(response, "data", model)
    if isinstance(found, ApiError):
        refusal = final_error(model, None, found) if found.status in (401, 403) else None
        refusal = refusal.as_stop() if isinstance(refusal, Rejected) else refusal
        raise refusal or StopError(
            f"{where} does not list its models ({found}). Give the model's name yourself."
        )
    return sorted({str(entry["id"]) for entry in found["data"] if isinstance(entry, dict) and "id" in entry})


async def _stop_if_all_are_rejected(call: RetriedRequest, rejected: Rejected) -> None:
    if call.request is GREETING:
        raise rejected.as_stop() from None
    server, cause = call.server, re.sub(r"\w*\d\w*", "", rejected.cause.words)
    server.rejections[cause] += 1
    async with server.probing:
        enough = 1 if rejected.is_about_settings else _SAME_REJECTIONS
        # A probe that succeeds clears the count, and the next one waits for twice as many rejections.
        if server.rejections[cause] < enough * 2**server.false_alarms:
            return
        try:
            await probe(
                call.model, GREETING if rejected.cause.status == 403 else call.request, call.job, call.role
            )
        except Rejected as again:
            call.job.stop(stop := again.as_stop())
            raise stop from None
        server.false_alarms = min(server.false_alarms + 1, 6)


async def _require_whole_prompt(call: RetriedRequest) -> None:
    server, request, estimated, read = call.server, call.request, call.input_tokens, call.reported.input
    server.longest_read = max(server.longest_read, read)
    is_cut = truncation.is_far_below(request, estimated, read)
    if not is_cut and truncation.looks_cut(request, read, server.longest_read):
        # A whole prompt may have the same count by chance, but it is then much shorter than one that was cut.
        case = read, 2 * estimated // read
        async with server.probing:
            if case not in server.cuts:
                longer = replace(truncation.lengthened(request), max_output_tokens=PROBE_TOKENS)
                await (
                    second := RetriedRequest(call.model, longer, call.job, call.role, is_probe=True)
                ).reply()
                server.cuts[case] = second.reported.input <= read
        is_cut = server.cuts[case]
    if is_cut:
        raise truncation.cut_error(call.model.name, estimated, read)
