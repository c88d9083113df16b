"""What the command line does with a run: apply the gate, print the result, and write the files asked for."""

import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import evalkit as ek
from evalkit.analysis.comparison import without_slices
from evalkit.analysis.slices import require_values
from evalkit.data.fields.aliases import is_text_field
from evalkit.errors import NoTrafficError, SettingError
from evalkit.evaluation.gate.baselines import find_baseline, find_to_compare, stored_gate
from evalkit.evaluation.gate.requirements import OTHERS, Gate
from evalkit.evaluation.gate.result import GateResult, no_traffic
from evalkit.evaluation.run_plan import peek
from evalkit.report.export import check_report_name, write_text, writer_for
from evalkit.report.text import comparison_rows, describe, describe_comparison, printable, summary_rows, table
from evalkit.store.workspace import workspace
from evalkit.translation import tr

_FORMS = ("junit", "json", "markdown")
_LIMITS = ("min_pass_rate", "min_all_passed", "min_coverage", "max_broken", "max_fall")


def gate_arguments(options: Namespace, stored: Gate) -> dict[str, Any]:
    """The arguments of `Run.check` that the options amount to, beside the `stored` gate of a spec."""
    arguments: dict[str, Any] = {"by": options.by, "allow_errors": options.allow_errors}
    for name in _LIMITS:
        limits = {evaluator or OTHERS: limit for evaluator, limit in getattr(options, name) or ()}
        is_plain = limits.keys() == {OTHERS}
        arguments[name] = limits[OTHERS] if is_plain else limits or None
    if options.fail_on_regression and not (options.baseline or stored.baseline or options.no_baseline):
        raise SettingError("--fail-on-regression needs --baseline, the run to compare with.")
    gate = stored.overridden(**arguments)
    is_gated = (
        options.fail_on_regression or stored.baseline or (gate.max_broken, gate.max_fall) != (None, None)
    )
    arguments["baseline"] = False if options.no_baseline else options.baseline if is_gated else None
    stored.overridden(**arguments).require_baseline()
    return arguments


def check_outputs(options: Namespace, *inputs: object) -> None:
    """Refuse now what would be refused once the run has been paid for."""
    if options.report:
        check_report_name(Path(options.report))
    if options.export:
        writer_for(Path(options.export))
    if options.report and options.no_rows and any(map(is_text_field, options.by or ())):
        raise SettingError("--by would put that column's values in the report. Leave out --by or --no-rows.")
    taken = {Path(file).resolve(): "" for file in inputs if isinstance(file, str | Path)}
    for name in ("report", "export", *_FORMS):
        option, file = f"--{name}", getattr(options, name, None)
        if file and (owner := taken.setdefault(Path(file).expanduser().resolve(), option)) != option:
            raise SettingError(
                f"{option} would overwrite {owner if owner else 'the input'}, {file}. Choose another name."
            )


def remove_old_verdicts(options: Namespace) -> None:
    """A command that ends without a verdict must not leave an earlier build's pass for CI to publish."""
    for file in filter(None, (getattr(options, name) for name in _FORMS)):
        # What cannot be removed cannot be written either, and is reported then.
        with suppress(OSError):
            if (path := Path(file).expanduser()).is_file() and not path.is_symlink():
                path.unlink()


def baseline_before(spec: ek.Spec, gate: Gate, options: Namespace) -> ek.Run | None:
    """The baseline of a run that is about to start. Whatever would make the gate unusable is refused here."""
    if gate.by and isinstance(spec.data, Path) and not spec.target:
        first = peek(spec)[0].lazy()
        for path in gate.by:
            require_values(first, path)
    if options.no_baseline or not (wanted := gate.baseline or options.baseline):
        return None
    baseline = ek.Run((find_baseline if gate.baseline else find_to_compare)(workspace(), wanted))
    names = {evaluator.name for evaluator in spec.evaluators or ()}
    if names and not gate.baseline and names.isdisjoint(m.name for m in baseline.info.measures):
        raise SettingError(
            f"The baseline {baseline.id} has none of these evaluators, so nothing could be compared."
        )
    return baseline


def conclude(run: ek.Run, options: Namespace, baseline: ek.Run | None = None, number: int = 0) -> bool:
    """Show the run and check it. `number` tells it from other runs of one command. True if it passed."""
    arguments = gate_arguments(options, stored_gate(run.info))
    if number and baseline and stored_gate(run.info).baseline:
        # By name, the baseline could now be another run of this very command.
        arguments["baseline"] = baseline
    verdict = run.check(**arguments)
    if verdict.baseline:
        baseline = ek.open_run(verdict.baseline.id)
    show(run, options, baseline, number, verdict)
    if baseline and not verdict.baseline:
        print(tr("The comparison is not part of the gate. Add --fail-on-regression to make it so."))
    return _announce(verdict, options, number)


def conclude_no_traffic(error: NoTrafficError, name: str, options: Namespace) -> bool:
    return _announce(no_traffic(name, error, options.allow_empty), options, 0)


def shown_baseline(run: ek.Run, options: Namespace) -> ek.Run | None:
    """The baseline that `--baseline` names for a stored run."""
    if not options.baseline or getattr(options, "no_baseline", False):
        return None
    return ek.Run(find_to_compare(workspace(), options.baseline, run.info))


def show(
    run: ek.Run,
    options: Namespace,
    baseline: ek.Run | None,
    number: int = 0,
    verdict: GateResult | None = None,
) -> None:
    by = None if options.no_rows else options.by or stored_gate(run.info).by
    print(describe(run.results, rows=not options.no_rows))
    if by:
        print(f"\n{printable(table(summary_rows(run.info, run.summary(by=by), by)))}")
    if baseline and {m.name for m in baseline.info.measures} & {m.name for m in run.info.measures}:
        comparison = None if verdict is None else verdict.comparison
        comparison = ek.compare(baseline, run) if comparison is None else comparison
        comparison = without_slices(comparison) if options.no_rows else comparison
        # A gate's verdict has the notes.
        text = (
            table(comparison_rows(comparison))
            if verdict is not None and verdict.baseline
            else describe_comparison(comparison)
        )
        print("", tr("Against {baseline}:", baseline=baseline.id), printable(text), sep="\n")
        if by:
            print(f"\n{printable(table(comparison_rows(ek.compare(baseline, run, by=by))))}")
    else:
        baseline = None
    if options.report:
        path = _numbered(options.report, number)
        written = run.to_html(
            path,
            baseline=baseline,
            rows=not options.no_rows,
            columns=options.column or False,
            by=options.by or by,
            verdict=verdict,
            language=options.language,
        )
        print(tr("Report: {path}", path=written))
    if options.export:
        print(tr("Rows: {path}", path=run.export(_numbered(options.export, number))))


def _announce(verdict: GateResult, options: Namespace, number: int) -> bool:
    verdict = verdict.without_rows() if options.no_rows else verdict
    markdown = partial(verdict.to_markdown, language=options.language)
    forms: list[Callable[[], str]] = [verdict.to_junit, verdict.to_json, markdown]
    for name, form in zip(_FORMS, forms, strict=True):
        if file := getattr(options, name):
            write_text(_numbered(file, number), form())
    print(flush=True)
    print(verdict, file=sys.stdout if verdict else sys.stderr)
    return verdict.passed


def _numbered(file: str, number: int) -> Path:
    return Path(file).with_stem(f"{Path(file).stem}-{number}") if number else Path(file)
