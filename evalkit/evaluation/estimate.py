"""What an evaluation would use and cost, worked out without a call."""

from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from evalkit.analysis.sampling import most_units
from evalkit.analysis.units import units
from evalkit.data.rows import Rows
from evalkit.evaluation.evaluate import as_spec, evaluate
from evalkit.evaluation.run_plan import RunPlan, peek, plan_runs
from evalkit.evaluation.sources import Simulation, Synthetic, rows_source
from evalkit.evaluation.spec import Spec
from evalkit.jobs import Role, Usage
from evalkit.judges.judge import Judge
from evalkit.models.model import Model, as_model
from evalkit.models.requests import Request
from evalkit.models.tokens import count_tokens, text_tokens
from evalkit.report.wording import label
from evalkit.scoring.pending import PendingCells
from evalkit.scoring.scorer import fields_to_score, start_sheet
from evalkit.settings import options_of
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import workspace
from evalkit.synthetic.documents import read_passages
from evalkit.synthetic.synthesize import RowKind, first_requests
from evalkit.targets.agent import Agent
from evalkit.translation import dollars, speaking, tr, translated, trn
from evalkit.translation.console import for_console

# Tokens assumed for text that does not exist yet, and for media, which each provider counts its own way.
_QUERY, _ANSWER, _PASSAGE, _INSTRUCTIONS, _MEDIA = 30, 150, 400, 300, 800


@dataclass
class Estimate:
    """Calls that are still to be paid for. `cost` is in US dollars, and None when a price is unknown."""

    rows: int = 0
    usage: dict[Role, Usage] = field(default_factory=dict)
    cached_cells: int = 0
    # The rows, counted from 0, that do not fit the judge's context window.
    too_long: list[int] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)

    @property
    def total(self) -> Usage:
        return sum(self.usage.values(), Usage())

    @property
    def requests(self) -> int:
        return self.total.requests

    @property
    def input_tokens(self) -> int:
        return self.total.input_tokens

    @property
    def output_tokens(self) -> int:
        return self.total.output_tokens

    @property
    def cost(self) -> float | None:
        return self.total.cost

    def to_text(self, *, language: str | None = None) -> str:
        """The estimate as it is printed, in a `language` ("en" or "zh"; by default the locale's)."""
        with speaking(language):
            rows = trn("{n} row", "{n} rows", self.rows)
            lines = [
                trn(
                    "{rows}; {n} verdict is cached.",
                    "{rows}; {n} verdicts are cached.",
                    self.cached_cells,
                    rows=rows,
                )
            ]
            lines += [
                trn(
                    "{role}: {n} request, about {read} tokens in and {written} out, {cost}.",
                    "{role}: {n} requests, about {read} tokens in and {written} out, {cost}.",
                    used.requests,
                    role=label(role),
                    read=f"{used.input_tokens:,}",
                    written=f"{used.output_tokens:,}",
                    cost=dollars(None) if used.cost is None else tr("about {cost}", cost=dollars(used.cost)),
                )
                for role, used in self.usage.items()
            ]
            if not self.usage:
                lines.append(tr("No request is needed, so it costs nothing."))
            if self.too_long:
                too_long = trn(
                    "{n} row is too long for the judge, and would be an error: {rows}.",
                    "{n} rows are too long for the judge, and would be errors: {rows}.",
                    len(self.too_long),
                    rows=", ".join(map(str, self.too_long[:10])) + ", ..." * (len(self.too_long) > 10),
                )
                lines.append(too_long)
            return "\n".join([*lines, *map(translated, self.assumptions)])

    def __repr__(self) -> str:
        return for_console(self.to_text)

    def add(self, role: Role, model: Model | Judge | None, requests: int, read: int, written: int) -> None:
        if requests:
            # Some prices rise with the length of a request, so the price is that of an average one.
            each = model.cost(read // requests, written // requests) if model else None
            used = Usage(requests, read, written, cost=None if each is None else each * requests)
            self.usage[role] = self.usage.get(role, Usage()) + used

    def assume(self, sentence: str) -> None:
        if sentence not in self.assumptions:
            self.assumptions.append(sentence)


@options_of(evaluate)
def estimate(**options: Any) -> Estimate:
    """The requests, tokens and price that `evaluate` would use with the same arguments, net of the cache."""
    return estimate_spec(as_spec(**options | {"wait": None, "progress": None}))


def estimate_spec(spec: Spec, read: Iterable[pl.DataFrame] | None = None, every: int = 1) -> Estimate:
    """`read` is as for `peek`. With `every`, a random one in so many rows is counted, and the usage scaled up."""
    first, tables = peek(spec, read)
    runs, found, source, start = plan_runs(spec, first), Estimate(), rows_source(spec.data), 0
    if isinstance(source, Synthetic):
        tables = iter(
            [
                _synthetic(
                    source,
                    "scenarios" if isinstance(spec.data, Simulation) else "questions",
                    first.columns,
                    found,
                )
            ]
        )
    writing, identities, counted = dict(found.usage), [], 0
    with closing(Cache(workspace(), enabled=spec.cache)) as verdicts:
        for table in tables:
            part = table.sample(-(-table.height // every), seed=0) if every > 1 else table
            for run in runs:
                rows = run.rows(part, start)
                if isinstance(spec.data, Simulation):
                    fields = _simulated(run, spec.data, part.height, found)
                elif run.answers == "respond":
                    fields = _answered(run, rows.read(rows.fields.available, unanswered=True), found)
                else:
                    fields = fields_to_score(rows, run.scoring)
                _judge(run, fields, verdicts, found)
            if spec.margin:
                identities.append(run.identify(rows if part is table else run.rows(table, start)))
            found.rows, start = found.rows + fields.height, start + table.height
            counted += part.height
    found.too_long = sorted(set(found.too_long))
    if counted < start:
        _scale(found, start / counted, writing)
        found.rows, found.cached_cells = (
            round(n * start / counted) for n in (found.rows, found.cached_cells)
        )
        found.assumptions.insert(0, f"Scaled up from a random {counted:,} rows.")
    if spec.margin and identities:
        _sample(found, spec, units([pl.concat(identities).lazy()])[0]["unit"].n_unique(), writing)
    return found


def _scale(found: Estimate, times: float, fixed: Collection[Role]) -> None:
    for role, used in found.usage.items():
        if role not in fixed:
            counts = (used.requests, used.input_tokens, used.output_tokens)
            requests, read, written = (round(count * times) for count in counts)
            found.usage[role] = Usage(requests, read, written, cost=used.cost and used.cost * times)


def _sample(found: Estimate, spec: Spec, total: int, fixed: Collection[Role]) -> None:
    """Scale the usage down to the most that the margin can need, except for writing the rows."""
    assert spec.margin
    share, whole = min(1, most_units(spec.margin) / max(total, 1)), found.total
    if share == 1:
        found.assume(f"The data is so small that margin={spec.margin:g} may need every row.")
        return
    _scale(found, share, fixed)
    price = "" if whole.cost is None else f" and about {dollars(whole.cost)}"
    found.assumptions.insert(
        0,
        f"This is for the {round(found.rows * share):,} rows that margin={spec.margin:g} needs at a pass rate of 50%; "
        f"at 85% it needs about half as many. All rows would take {whole.requests:,} requests{price}. More rows are "
        "taken if an evaluator skips many, or if a gate is a close call.",
    )


def _judge(run: RunPlan, fields: pl.DataFrame, cache: Cache, found: Estimate) -> None:
    # A judge that is paid reads conversations whole.
    plan, _ = run.scoring.split()
    sheet = start_sheet(plan, fields)
    for judge in plan.distinct_judges:
        _add_requests(PendingCells(plan, judge, fields, sheet, cache), found)


def _add_requests(pending: PendingCells, found: Estimate) -> None:
    found.cached_cells += pending.cached
    window, requests, read, written = pending.judge.context_window, 0, 0, 0
    for size in pending.judge.request_sizes(pending.assignment()):
        if size.media:
            found.assume(f"An image or a sound is counted as {_MEDIA} tokens.")
        tokens = size.input_tokens + _MEDIA * size.media
        if window and tokens + size.output_tokens > window:
            found.too_long += (found.rows + row for row in pending.rows_of(size.question))
        requests, read, written = requests + 1, read + tokens, written + size.output_tokens
    if not requests:
        return
    found.add("judge", pending.judge, requests, read, written)
    found.assume("A reasoning model also charges for its reasoning, which cannot be known in advance.")
    if window is None:
        found.assume(
            "The judge's context window is unknown. Give it max_input_tokens= to find rows that are too long."
        )


def _filler(tokens: int) -> pl.Expr:
    """Text of about this many tokens, different in each row so that no two requests count as one."""
    return pl.int_range(pl.len()).cast(pl.String) + " the" * tokens


def _synthetic(source: Synthetic, kind: RowKind, columns: Iterable[str], found: Estimate) -> pl.DataFrame:
    passages = read_passages(source.files) if source.files else []
    requests = first_requests(source.description, source.rows, passages, source.model, kind)
    written = sum(request.expected_output_tokens for request in requests)
    found.add("generator", source.model, len(requests), sum(map(count_tokens, requests)), written)
    found.assume(
        f"A synthetic question is taken to have {_QUERY} tokens. Duplicates are replaced, at more cost."
    )
    used = passages[: source.rows]
    context = sum(text_tokens(passage.text) for passage in used) // max(len(used), 1)
    texts = {name: _filler(context if name == "context" else _QUERY) for name in columns}
    return pl.select(row=pl.int_range(source.rows)).select(**texts)


def _call_target(run: RunPlan, requests: int, read: int, found: Estimate) -> None:
    agent = run.target.responder
    model = as_model(agent.model) if isinstance(agent, Agent) else None
    instructions = run.target.instructions or (agent.instructions if isinstance(agent, Agent) else None) or ""
    system = count_tokens(Request(messages=[{"role": "system", "content": instructions}]))
    found.add("target", model, requests, read + requests * system, requests * _ANSWER)
    found.assume(f"An answer is taken to have {_ANSWER} tokens and no tool calls; each call adds requests.")


def _answered(run: RunPlan, fields: pl.DataFrame, found: Estimate) -> pl.DataFrame:
    asked = [fields[name] for name in ("history", "query") if name in fields.columns]
    texts: Iterable[str] = (
        pl.DataFrame(asked).select(pl.struct(pl.all()).struct.json_encode()).to_series() if asked else []
    )
    read = sum(count_tokens(Request(messages=[{"role": "user", "content": text}])) for text in texts)
    _call_target(run, fields.height, read, found)
    fields = fields.drop("tool_calls", "pending", strict=False).with_columns(response=_filler(_ANSWER))
    if "context" in run.target.may_provide and "context" not in fields.columns:
        found.assume(f"The target is taken to return a context of {_PASSAGE} tokens.")
        return fields.with_columns(context=_filler(_PASSAGE))
    return fields


def _simulated(run: RunPlan, source: Simulation, scenarios: int, found: Estimate) -> pl.DataFrame:
    conversations, turns = scenarios * source.repeats, source.max_turns
    calls, history = conversations * turns, (turns - 1) * (_QUERY + _ANSWER) // 2
    found.add("generator", source.user, calls, calls * (_INSTRUCTIONS + history), calls * _QUERY)
    _call_target(run, calls, calls * (history + _QUERY), found)
    found.assume(f"Every conversation is taken to last all {turns} turns; most end sooner and cost less.")
    whole = run.scoring.scope == "conversation"
    rows = pl.select(row=pl.int_range(conversations if whole else calls)).select(
        query=_filler(_QUERY * turns if whole else history + _QUERY),
        response=_filler(_ANSWER * (turns if whole else 1)),
    )
    return fields_to_score(Rows(rows), run.scoring)
