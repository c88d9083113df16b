"""A language model's reading of each cluster of failures."""

import json
from collections.abc import Sequence
from importlib.resources import files

import polars as pl

from evalkit.concurrency.event_loop import run_each
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.models.client import complete
from evalkit.models.json_replies import json_object
from evalkit.models.model import Model, as_model
from evalkit.models.requests import Request

_FIELDS = ["diagnosis", "advice"]
_SCHEMA = {
    "type": "object",
    "properties": {name: {"type": "string"} for name in _FIELDS},
    "required": _FIELDS,
    "additionalProperties": False,
}


def diagnose(samples: Sequence[pl.DataFrame], model: Model | str) -> list[dict[str, str]]:
    """For each sample of rows, a `diagnosis` and `advice`, or a `note` that says why there is none."""
    reader, job = as_model(model), Job()
    instructions = files("evalkit.analysis").joinpath("cluster_diagnosis.txt").read_text(encoding="utf-8")
    found: list[dict[str, str]] = [{} for _ in samples]

    async def work(at: int) -> None:
        cases = json.dumps(samples[at].to_dicts(), ensure_ascii=False)
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": cases}]
        try:
            reply = json_object((await complete(reader, Request(messages, _SCHEMA), job, "judge")).text)
        except RowError as error:
            found[at] = {"note": f"No diagnosis: {error}"}
            return
        parts = {name: reply[name] for name in _FIELDS if isinstance(reply.get(name), str)}
        found[at] = parts or {"note": f"No diagnosis: {reader.name} did not reply in the form asked for."}

    run_each(job, range(len(samples)), work)
    if job.stopped and not any(found):
        raise job.stopped
    return [parts or {"note": f"No diagnosis: {job.stopped}"} for parts in found]
