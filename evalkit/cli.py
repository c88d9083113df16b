"""The `evalkit` command. It only fills in the arguments of the public functions."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import evalkit as ek
from evalkit.errors import EvalkitError, SettingError

if TYPE_CHECKING:
    from evalkit.evaluation.gate import Gate

PASSED, GATE_FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console that cannot show a name's letters must not cost the user the result.
            stream.reconfigure(errors="backslashreplace")
    parser = _parser()
    options, passed_on = parser.parse_known_args(arguments)
    if passed_on and options.command is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(passed_on)}")
    options.passed_on = passed_on
    try:
        return int(options.command(options) or PASSED)
    except EvalkitError as error:
        from evalkit.report.text import printable

        print(printable(f"evalkit: {error}"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print(
            "Interrupted. `evalkit runs` lists the run, and `evalkit resume ID` finishes it.", file=sys.stderr
        )
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="evalkit", description="Evaluate language models and agents.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(action: Any, *groups: Any) -> argparse.ArgumentParser:
        name = action.__name__.strip("_").replace("_", "-")
        made = commands.add_parser(name, help=action.__doc__, description=action.__doc__, allow_abbrev=False)
        made.set_defaults(command=action)
        for add_options in groups:
            add_options(made)
        return made

    command(_run, _what_to_evaluate, _outputs, _gate_options)
    command(_estimate, _what_to_evaluate)
    resume = command(_resume, _which_run, _outputs, _gate_options)
    resume.add_argument("--budget", type=float, metavar="USD", help="a new budget for the whole run")
    resume.add_argument(
        "--repeat-calls", action="store_true", help="repeat target calls whose outcome is unknown"
    )
    resume.add_argument("--live", dest="batch", action="store_const", const=False, help="finish batches live")
    command(_runs)
    command(_report, _which_run, _outputs)
    compare = command(_compare)
    compare.add_argument("baseline", help="a run's id, or a name for its newest run")
    compare.add_argument("candidates", nargs="+", metavar="candidate")
    command(_evaluators)
    command(_clear_cache)
    command(_lab)
    return parser


def _what_to_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA_OR_SPEC", help="a data file, a spec (.yaml), or sample:NAME for bundled data")
    add(
        "-e",
        "--evaluator",
        action="append",
        metavar="NAME",
        help="a name or module:function; default: the preset",
    )
    add("--judge", metavar="MODEL", help="default: EVALKIT_JUDGE, else the embedded judge")
    add("--base-url", metavar="URL", help="the endpoint of --judge and --target; default: OPENAI_BASE_URL")
    add("--api-key-env", metavar="NAME", help="the environment variable that holds that endpoint's key")
    add("--target", action="append", metavar="MODEL", help="a model that answers the rows first")
    add("--target-function", action="append", metavar="MODULE:FUNCTION", help="a function that answers them")
    add("--scope", choices=("turn", "conversation"))
    add("--map", action="append", type=_pair, metavar="FIELD=COLUMN")
    add("--name", help="the evaluation's name; default: the file's")
    add("--key", metavar="COLUMN", help="the column that pairs rows between runs")
    add("--repeats", type=int, metavar="N", help="ask the judge N times, to measure its noise")
    add("--separate", action="store_const", const=True, help="one request for each evaluator")
    add("--batch", action="store_const", const=True, help="use the provider's Batch API: half price, slower")
    add(
        "--no-cache", dest="cache", action="store_const", const=False, help="neither read nor write the cache"
    )
    add("--budget", type=float, metavar="USD", help="stop, resumably, at this cost")


def _which_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="a run's id, or a name for its newest run")


def _outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--report", metavar="FILE", help="write the HTML report")
    add("--no-rows", action="store_true", help="keep all row text out of the report")
    add("--export", metavar="FILE", help="write the rows as .csv, .jsonl, .parquet or .xlsx")
    add("--baseline", metavar="RUN", help="a run to compare with: its id, or a name for its newest run")


def _gate_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("gate", "The exit code is 1 if the run fails any of these.").add_argument
    add("--min-pass-rate", action="append", type=_floor, metavar="[NAME=]SHARE", help="such as 0.9 or f1=0.8")
    add(
        "--min-coverage",
        action="append",
        type=_floor,
        metavar="[NAME=]SHARE",
        help="the share of rows scored",
    )
    add("--allow-errors", action="store_true", help="errors fail the gate unless this is given")
    add("--fail-on-regression", action="store_true", help="fail if significantly worse than --baseline")


def _pair(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=COLUMN, as in query=Question")
    return field.strip(), column


def _floor(text: str) -> tuple[str | None, float]:
    name, _, number = text.rpartition("=")
    try:
        share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{number!r} is not a share from 0 to 1, such as 0.9 or 90%")
    return name or None, share


def _spec(options: argparse.Namespace) -> "ek.Spec":
    from evalkit.criteria.function_names import find_function
    from evalkit.criteria.serialization import from_spec
    from evalkit.data.samples import sample_path
    from evalkit.evaluation.evaluate import as_spec

    def model(name: str, before: object) -> "ek.Model":
        # Another name for a spec's model stays at its endpoint. Rows must not go elsewhere unasked.
        kept = before.to_spec() if isinstance(before, ek.Model) and not options.base_url else {}
        where: dict[str, Any] = {
            key: getattr(options, key, None) or kept.get(key)
            for key in ("base_url", "api_key_env", "api_version")
        }
        return ek.Model(name, **where)

    if (options.base_url or options.api_key_env) and not (options.judge or options.target):
        raise SettingError("--base-url and --api-key-env describe a model. Name it with --judge or --target.")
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


def _gate(options: argparse.Namespace) -> "Gate":
    from evalkit.evaluation.gate import Gate

    if options.fail_on_regression and not options.baseline:
        raise SettingError("--fail-on-regression needs --baseline, the run to compare with.")
    return Gate(
        pass_rate=dict(options.min_pass_rate or ()),
        coverage=dict(options.min_coverage or ()),
        allow_errors=options.allow_errors,
        no_worse_than=ek.open_run(options.baseline) if options.fail_on_regression else None,
    )


def _run(options: argparse.Namespace) -> int:
    """score a file or repeat a spec, and store the run"""
    spec, gate, baseline = _spec(options), _gate(options), _baseline(options)
    _check_outputs(options, spec.data)
    if names := [evaluator.name for evaluator in spec.evaluators or ()]:
        gate.check_names(names)
        if baseline and not any(measure.name in names for measure in baseline.info.measures):
            raise SettingError(
                f"The baseline {baseline.id} has none of these evaluators, so nothing could be compared."
            )
    made: ek.Run | list[ek.Run] = ek.evaluate(spec)
    runs = made if isinstance(made, list) else [made]
    return max(
        [_conclude(run, options, gate, baseline, n if len(runs) > 1 else 0) for n, run in enumerate(runs, 1)]
    )


def _check_outputs(options: argparse.Namespace, data: object = None) -> None:
    """Refuse now what would be refused once the run has been paid for."""
    from evalkit.report.destination import check_report_name
    from evalkit.report.export import writer_for

    if options.report:
        check_report_name(Path(options.report))
    if options.export:
        writer_for(Path(options.export))
        if isinstance(data, Path) and Path(options.export).resolve() == data.resolve():
            raise SettingError(f"--export would overwrite the data, {options.export}. Choose another name.")


def _estimate(options: argparse.Namespace) -> None:
    """show what a run would cost, without a call"""
    print(ek.estimate(_spec(options)))


def _resume(options: argparse.Namespace) -> int:
    """finish a run that stopped"""
    gate, baseline = _gate(options), _baseline(options)
    _check_outputs(options)
    run = ek.open_run(options.run).resume(
        budget=options.budget, batch=options.batch, repeat_calls=options.repeat_calls
    )
    return _conclude(run, options, gate, baseline)


def _report(options: argparse.Namespace) -> None:
    """show a stored run, and write its report"""
    options.report = options.report or (None if options.export else "report.html")
    _show(ek.open_run(options.run), options, _baseline(options))


def _baseline(options: argparse.Namespace) -> "ek.Run | None":
    # Opened before the new run exists, which would otherwise be the newest of its name.
    return ek.open_run(options.baseline) if options.baseline else None


def _conclude(
    run: "ek.Run", options: argparse.Namespace, gate: "Gate", baseline: "ek.Run | None", number: int = 0
) -> int:
    _show(run, options, baseline, number)
    objections = gate.objections(run)
    for objection in objections:
        print(f"Gate failed: {objection}.", file=sys.stderr)
    return GATE_FAILED if objections else PASSED


def _show(run: "ek.Run", options: argparse.Namespace, baseline: "ek.Run | None", number: int = 0) -> None:
    from evalkit.report.text import describe_comparison

    def named(file: str) -> Path:
        return Path(file).with_stem(f"{Path(file).stem}-{number}") if number else Path(file)

    print(run)
    if baseline:
        print(f"\nAgainst {baseline.id}:\n{describe_comparison(ek.compare(baseline, run))}")
    if options.report:
        print(f"Report: {run.to_html(named(options.report), baseline=baseline, rows=not options.no_rows)}")
    if options.export:
        print(f"Rows: {run.export(named(options.export))}")


def _runs(_: argparse.Namespace) -> None:
    """list the stored runs"""
    runs = ek.runs()
    _print_table(
        runs.select("id", "name", "status", "rows", "data", "target", "judge"), "No runs are stored here."
    )


def _compare(options: argparse.Namespace) -> None:
    """compare stored runs with a baseline"""
    from evalkit.report.text import describe_comparison

    print(describe_comparison(ek.compare(*map(ek.open_run, [options.baseline, *options.candidates]))))


def _evaluators(_: argparse.Namespace) -> None:
    """list the evaluators"""
    _print_table(ek.evaluators().select("name", "family", "description"), "")


def _print_table(frame: Any, empty: str) -> None:
    from evalkit.report.text import printable, table

    rows = [["-" if value is None else str(value) for value in row] for row in frame.rows()]
    print(printable(table([frame.columns, *rows])) if rows else empty)


def _clear_cache(_: argparse.Namespace) -> None:
    """forget the cached verdicts"""
    print(f"Forgot {ek.clear_cache():,} verdicts.")


def _lab(options: argparse.Namespace) -> int:
    """open JupyterLab on the wizard; other options go to JupyterLab"""
    from evalkit.widgets.lab import open_lab

    return open_lab(options.passed_on)
