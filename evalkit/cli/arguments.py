"""The commands and options of the command line."""

import argparse
import re
from collections.abc import Callable, Sequence


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="evalkit", description="Evaluate language models and agents.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def command(name: str, does: str, *groups: Callable[[argparse.ArgumentParser], None]) -> None:
        made = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        for add_options in groups:
            add_options(made)

    command("run", "score a file or repeat a spec, and store the run", _what_to_evaluate, _outputs, _gate)
    command("estimate", "show what a run would cost, without a call", _what_to_evaluate)
    command("resume", "finish a run that stopped", _which_run, _how_to_resume, _outputs, _gate)
    command("runs", "list the stored runs")
    command("report", "show a stored run, and write its report", _which_run, _outputs)
    command("compare", "compare stored runs with a baseline", _what_to_compare)
    command("evaluators", "list the evaluators")
    command("clear-cache", "forget the cached verdicts")
    command("lab", "open JupyterLab on the wizard; other options go to JupyterLab")
    return parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    options, passed_on = parser.parse_known_args(arguments)
    options.passed_on = passed_on
    if options.passed_on and options.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(options.passed_on)}")
    return options


def _how_to_resume(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--budget", type=float, metavar="USD", help="a new budget for the whole run")
    add("--repeat-calls", action="store_true", help="repeat target calls whose outcome is unknown")
    add("--live", dest="batch", action="store_const", const=False, help="finish batches live")


def _what_to_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", help="a run's id, or a name for its newest run")
    parser.add_argument("candidates", nargs="+", metavar="candidate", help="the runs to compare with it")


def _what_to_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA_OR_SPEC", help="a data file, a spec (.yaml), or sample:NAME for bundled data")
    add("-e", "--evaluator", action="append", metavar="NAME", help="a name or module:function")
    add("--judge", metavar="MODEL", help="default: EVALKIT_JUDGE, else the embedded judge")
    add("--base-url", metavar="URL", help="the endpoint of --judge and --target; default: OPENAI_BASE_URL")
    add("--api-key-env", metavar="NAME", help="the environment variable that holds that endpoint's key")
    add("--api", choices=("chat", "responses", "anthropic"), help="that endpoint's API; default: chat")
    add(
        "--header",
        action="append",
        type=_header,
        metavar="'NAME: VALUE'",
        help="a header for that endpoint; write a secret as ${VARIABLE}, in single quotes",
    )
    add("--target", action="append", metavar="MODEL", help="a model that answers the rows first")
    add("--target-function", action="append", metavar="MODULE:FUNCTION", help="a function that answers them")
    add("--scope", choices=("turn", "conversation"), help="default: chosen from the data")
    add(
        "--map",
        action="append",
        type=_pair,
        metavar="FIELD=COLUMN",
        help="the column that holds a field; FIELD= leaves it unassigned",
    )
    add("--name", help="the evaluation's name; default: the file's")
    add("--key", metavar="COLUMN", help="the column that pairs rows between runs")
    add("--repeats", type=int, metavar="N", help="ask the judge N times, to measure its noise")
    add("--separate", action="store_const", const=True, help="one request for each evaluator")
    add("--batch", action="store_const", const=True, help="use the provider's Batch API: half price, slower")
    add("--no-cache", dest="cache", action="store_const", const=False, help="do not use the cache")
    add("--budget", type=float, metavar="USD", help="stop, resumably, at this cost")


def _which_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="a run's id, or a name for its newest run")


def _outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--report", metavar="FILE", help="write the HTML report")
    add("--no-rows", action="store_true", help="keep all row text out of the report")
    add("--export", metavar="FILE", help="write the rows as .csv, .jsonl, .parquet or .xlsx")
    add("--baseline", metavar="RUN", help="a run to compare with: its id, or a name for its newest run")


def _gate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("gate", "The exit code is 1 if the run fails any of these.").add_argument
    add("--min-pass-rate", action="append", type=_floor, metavar="[NAME=]SHARE", help="such as 0.9 or f1=0.8")
    add("--min-coverage", action="append", type=_floor, metavar="[NAME=]SHARE", help="share of rows scored")
    add("--allow-errors", action="store_true", help="errors fail the gate unless this is given")
    add("--fail-on-regression", action="store_true", help="fail if significantly worse than --baseline")


def _pair(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not FIELD=COLUMN, as in query=Question")
    return field.strip(), column


def _header(text: str) -> tuple[str, str]:
    # The text is not repeated, since it may hold a key.
    if not (found := re.fullmatch(r"\s*([\w-]+)\s*[:=]\s*(\S.*)", text)):
        raise argparse.ArgumentTypeError("a header is 'NAME: VALUE', as in 'X-Gateway-Key: ${GATEWAY_KEY}'")
    return found[1], found[2]


def _floor(text: str) -> tuple[str | None, float]:
    name, _, number = text.rpartition("=")
    try:
        share = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise argparse.ArgumentTypeError(f"{number!r} is not a share from 0 to 1, such as 0.9 or 90%")
    return name or None, share
