"""What each command does, and the exit code that it gives."""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import evalkit as ek
from evalkit.cli import label_commands
from evalkit.cli.gate_and_outputs import (
    baseline_before,
    check_outputs,
    conclude,
    conclude_no_traffic,
    gate_arguments,
    remove_old_verdicts,
    show,
    shown_baseline,
)
from evalkit.cli.model_options import check_model_options, judge_from, model_from
from evalkit.criteria.function_names import find_function
from evalkit.criteria.serialization import from_spec
from evalkit.data.samples import sample_path
from evalkit.errors import EvalkitError, NoTrafficError
from evalkit.evaluation.active_runs import printing_trouble
from evalkit.evaluation.evaluate import as_spec
from evalkit.evaluation.gate.baselines import stored_gate
from evalkit.evaluation.gate.requirements import Gate
from evalkit.evaluation.sources import name_of
from evalkit.evaluation.spec_format import read_model
from evalkit.report.text import describe_comparison, printable, table
from evalkit.report.wording import label, status_label
from evalkit.settings import as_list
from evalkit.translation import tr, translated, trc, trn

PASSED, GATE_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141
# The options that are settings of a spec, under the same names.
_SETTINGS = (
    "scope",
    "name",
    "key",
    "repeats",
    "attempts",
    "margin",
    "seed",
    "separate",
    "batch",
    "cache",
    "budget",
)


def dispatch(options: argparse.Namespace) -> int:
    try:
        with printing_trouble(not getattr(options, "no_rows", False)):
            return _COMMANDS[options.command](options) or PASSED
    except EvalkitError as error:
        print(printable(f"evalkit: {translated(str(error))}"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print(
            tr("Interrupted. `evalkit runs` lists the run, and `evalkit resume ID` finishes it."),
            file=sys.stderr,
        )
        return INTERRUPTED
    except BrokenPipeError:
        # A reader such as `head` has left. Python would fail again when it flushes the output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED


def _spec(options: argparse.Namespace) -> ek.Spec:
    check_model_options(options)
    kind, _, which = options.data.partition(":")
    data: ek.Run | ek.Spec
    if kind == "run":
        data = ek.open_run(which)
        asked = judge = read_model(data.info.spec.get("judge"))
    else:
        data = as_spec(sample_path(which) if kind == "sample" else options.data)
        judge = data.judge
        asked = next((getattr(target.responder, "model", None) for target in data.target), None) or judge
    names = [name.strip() for given in options.evaluator or () for name in given.split(",")]
    targets = [
        *(model_from(options, name, asked) for name in options.target or ()),
        *map(find_function, options.target_function or ()),
    ]
    return as_spec(
        data,
        evaluators=[from_spec(name) for name in names] or None,
        judge=judge_from(options, judge),
        target=targets or None,
        tags=options.tag and dict(options.tag),
        mapping=options.map and {field: column or None for field, column in options.map},
        **{key: getattr(options, key) for key in _SETTINGS},
    )


def _run(options: argparse.Namespace) -> int:
    spec = _spec(options)
    check_outputs(
        options, spec.data, *(getattr(spec.data, name, None) for name in ("source", "path")), options.data
    )
    remove_old_verdicts(options)
    stored = spec.gate or Gate()
    gate = stored.overridden(**gate_arguments(options, stored))
    # The run keeps its gate, which `resume` and `check` then apply too.
    spec = replace(spec, gate=gate)
    baseline = baseline_before(spec, gate, options)
    try:
        runs = as_list(ek.evaluate(spec))
    except NoTrafficError as error:
        return _code(conclude_no_traffic(error, spec.name or name_of(spec.data), options))
    return _code(
        *(conclude(run, options, baseline, n if len(runs) > 1 else 0) for n, run in enumerate(runs, 1))
    )


def _resume(options: argparse.Namespace) -> int:
    check_outputs(options)
    remove_old_verdicts(options)
    run = ek.open_run(options.run)
    gate_arguments(options, stored_gate(run.info))
    baseline = shown_baseline(run, options)
    run.resume(
        margin=options.margin,
        budget=options.budget,
        batch=options.batch,
        repeat_calls=options.repeat_calls,
        allow_edits=options.allow_edits,
    )
    return _code(conclude(run, options, baseline))


def _check(options: argparse.Namespace) -> int:
    check_outputs(options)
    remove_old_verdicts(options)
    run = ek.open_run(options.run)
    return _code(conclude(run, options, shown_baseline(run, options)))


def _code(*passed: bool) -> int:
    return PASSED if all(passed) else GATE_FAILED


def _report(options: argparse.Namespace) -> None:
    options.report = options.report or (None if options.export else "report.html")
    run = ek.open_run(options.run)
    check_outputs(options)
    show(run, options, shown_baseline(run, options))


def _compare(options: argparse.Namespace) -> None:
    candidates = list(map(ek.open_run, options.candidates))
    print(describe_comparison(ek.compare(shown_baseline(candidates[0], options), *candidates, by=options.by)))


def _runs(_: argparse.Namespace) -> None:
    rows = [
        {
            trc("heading", "id"): run["id"],
            trc("heading", "name"): run["name"],
            trc("heading", "status"): status_label(run["status"]).lower(),
            trc("heading", "gate"): run["gate"] and label(run["gate"]).lower(),
            trc("heading", "rows"): run["rows"],
            trc("heading", "data"): run["data"],
            trc("heading", "target"): run["target"],
            trc("heading", "judge"): run["judge"],
            trc("heading", "tags"): " ".join(
                f"{k}={v}" for k, v in (run["tags"] or {}).items() if v is not None
            ),
        }
        for run in ek.runs().to_dicts()
    ]
    print(_table(rows) if rows else tr("No runs are stored here."))


def _evaluators(_: argparse.Namespace) -> None:
    rows = [
        {
            trc("heading", "name"): name,
            trc("heading", "family"): family,
            trc("heading", "description"): said if family == "custom" else translated(said),
        }
        for name, family, said in ek.evaluators()["name", "family", "description"].rows()
    ]
    print(_table(rows))


def _table(rows: list[dict[str, Any]]) -> str:
    cells = [["-" if value is None else str(value) for value in row.values()] for row in rows]
    return printable(table([list(rows[0]), *cells]))


def _lab(options: argparse.Namespace) -> int:
    from evalkit.widgets.lab import open_lab

    return open_lab(options.passed_on)


_COMMANDS: dict[str, Callable[[argparse.Namespace], int | None]] = {
    "run": _run,
    "estimate": lambda options: print(ek.estimate(_spec(options))),
    "resume": _resume,
    "check": _check,
    "runs": _runs,
    "report": _report,
    "compare": _compare,
    "prefer": label_commands.prefer,
    "labels": label_commands.labels,
    "align": label_commands.align,
    "evaluators": _evaluators,
    "clear-cache": lambda _: print(trn("Forgot {n} verdict.", "Forgot {n} verdicts.", ek.clear_cache())),
    "lab": _lab,
}
