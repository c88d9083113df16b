"""What each command does, and the exit code that it gives."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import evalkit as ek
from evalkit.criteria.function_names import find_function
from evalkit.criteria.serialization import from_spec
from evalkit.data.samples import sample_path
from evalkit.errors import EvalkitError, SettingError
from evalkit.evaluation.evaluate import as_spec
from evalkit.evaluation.gate import Gate
from evalkit.report.export import check_report_name, writer_for
from evalkit.report.text import describe_comparison, printable, table

PASSED, GATE_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def dispatch(options: argparse.Namespace) -> int:
    try:
        if getattr(options, "baseline", None):
            # Opened before the new run exists, which would otherwise be the newest of its name.
            options.baseline = ek.open_run(options.baseline)
        return _COMMANDS[options.command](options) or PASSED
    except EvalkitError as error:
        print(printable(f"evalkit: {error}"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print(
            "Interrupted. `evalkit runs` lists the run, and `evalkit resume ID` finishes it.", file=sys.stderr
        )
        return INTERRUPTED


def _spec(options: argparse.Namespace) -> ek.Spec:
    def model(name: str, before: object) -> ek.Model:
        # Another name for a spec's model stays at its endpoint. Rows must not go elsewhere unasked.
        kept = vars(before) if isinstance(before, ek.Model) and not options.base_url else {}
        where: dict[str, Any] = {
            key: getattr(options, key, None) or kept.get(key)
            for key in ("base_url", "api_key_env", "api_version", "api", "function")
        }
        return ek.Model(
            name, headers={**(kept.get("headers") or {}), **dict(options.header or ())} or None, **where
        )

    describes_model = options.base_url or options.api_key_env or options.api or options.header
    if describes_model and not (options.judge or options.target):
        raise SettingError(
            "--base-url, --api, --header and --api-key-env describe a model. Name it with --judge or --target."
        )
    if options.api_key_env and options.api_key_env not in os.environ:
        raise SettingError("The variable that --api-key-env names is not set. Give its name, not the key.")
    kind, _, sample = options.data.partition(":")
    spec = as_spec(sample_path(sample) if kind == "sample" else options.data)
    asked = next((getattr(target.responder, "model", None) for target in spec.target), None) or spec.judge
    names = [name.strip() for given in options.evaluator or () for name in given.split(",")]
    targets = [
        *(model(name, asked) for name in options.target or ()),
        *map(find_function, options.target_function or ()),
    ]
    return as_spec(
        spec,
        evaluators=[from_spec(name) for name in names] or None,
        judge=options.judge if options.judge in (None, "embedded") else model(options.judge, spec.judge),
        target=targets or None,
        mapping=options.map and {field: column or None for field, column in options.map},
        **{
            key: getattr(options, key)
            for key in ("scope", "name", "key", "repeats", "separate", "batch", "cache", "budget")
        },
    )


def _gate(options: argparse.Namespace) -> Gate:
    if options.fail_on_regression and not options.baseline:
        raise SettingError("--fail-on-regression needs --baseline, the run to compare with.")
    return Gate(
        pass_rate=dict(options.min_pass_rate or ()),
        coverage=dict(options.min_coverage or ()),
        allow_errors=options.allow_errors,
        no_worse_than=options.baseline if options.fail_on_regression else None,
    )


def _run(options: argparse.Namespace) -> int:
    spec, gate, baseline = _spec(options), _gate(options), options.baseline
    _check_outputs(options, spec.data)
    if names := [evaluator.name for evaluator in spec.evaluators or ()]:
        gate.check_names(names)
        if baseline and not any(measure.name in names for measure in baseline.info.measures):
            raise SettingError(
                f"The baseline {baseline.id} has none of these evaluators, so nothing could be compared."
            )
    made: ek.Run | list[ek.Run] = ek.evaluate(spec)
    runs = made if isinstance(made, list) else [made]
    return max([_conclude(run, options, gate, n if len(runs) > 1 else 0) for n, run in enumerate(runs, 1)])


def _check_outputs(options: argparse.Namespace, data: object = None) -> None:
    """Refuse now what would be refused once the run has been paid for."""
    if options.report:
        check_report_name(Path(options.report))
    if options.export:
        writer_for(Path(options.export))
        if isinstance(data, Path) and Path(options.export).resolve() == data.resolve():
            raise SettingError(f"--export would overwrite the data, {options.export}. Choose another name.")


def _resume(options: argparse.Namespace) -> int:
    gate = _gate(options)
    _check_outputs(options)
    run = ek.open_run(options.run).resume(
        budget=options.budget, batch=options.batch, repeat_calls=options.repeat_calls
    )
    return _conclude(run, options, gate)


def _report(options: argparse.Namespace) -> None:
    options.report = options.report or (None if options.export else "report.html")
    _show(ek.open_run(options.run), options)


def _conclude(run: ek.Run, options: argparse.Namespace, gate: Gate, number: int = 0) -> int:
    _show(run, options, number)
    objections = gate.objections(run)
    for objection in objections:
        print(f"Gate failed: {objection}.", file=sys.stderr)
    return GATE_FAILED if objections else PASSED


def _show(run: ek.Run, options: argparse.Namespace, number: int = 0) -> None:
    def named(file: str) -> Path:
        return Path(file).with_stem(f"{Path(file).stem}-{number}") if number else Path(file)

    print(run)
    if baseline := options.baseline:
        print(f"\nAgainst {baseline.id}:\n{describe_comparison(ek.compare(baseline, run))}")
    if options.report:
        print(f"Report: {run.to_html(named(options.report), baseline=baseline, rows=not options.no_rows)}")
    if options.export:
        print(f"Rows: {run.export(named(options.export))}")


def _compare(options: argparse.Namespace) -> None:
    print(describe_comparison(ek.compare(*map(ek.open_run, [options.baseline, *options.candidates]))))


def _runs(_: argparse.Namespace) -> None:
    runs = ek.runs().select("id", "name", "status", "rows", "data", "target", "judge")
    _print_table(runs, "No runs are stored here.")


def _print_table(frame: Any, empty: str) -> None:
    rows = [["-" if value is None else str(value) for value in row] for row in frame.rows()]
    print(printable(table([frame.columns, *rows])) if rows else empty)


def _lab(options: argparse.Namespace) -> int:
    from evalkit.widgets.lab import open_lab

    return open_lab(options.passed_on)


_COMMANDS: dict[str, Callable[[argparse.Namespace], int | None]] = {
    "run": _run,
    "estimate": lambda options: print(ek.estimate(_spec(options))),
    "resume": _resume,
    "runs": _runs,
    "report": _report,
    "compare": _compare,
    "evaluators": lambda _: _print_table(ek.evaluators().select("name", "family", "description"), ""),
    "clear-cache": lambda _: print(f"Forgot {ek.clear_cache():,} verdicts."),
    "lab": _lab,
}
