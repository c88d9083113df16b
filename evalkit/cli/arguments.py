"""The commands and options of the command line."""

import argparse
import re
from collections.abc import Callable, Sequence

_BASELINE = "a run's id, or a name or TAG=VALUE for the newest such run that completed and failed no gate"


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
    command("check", "apply a gate to a stored run", _which_run, _outputs, _gate)
    command("runs", "list the stored runs")
    command("report", "show a stored run, and write its report", _which_run, _outputs)
    command("compare", "compare stored runs with a baseline", _what_to_compare)
    command("prefer", "ask a judge which of two runs has the better answers", _what_to_prefer, _judge)
    command("labels", "show agreement with a run's labels, or export or import a sheet", _which_run, _sheets)
    command("align", "improve a judged evaluator from a run's labels", _which_run, _what_to_align, _judge)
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
    add(
        "--margin", type=float, metavar="SHARE", help="continue a sample to this precision; 0 takes every row"
    )
    add("--repeat-calls", action="store_true", help="repeat target calls whose outcome is unknown")
    add("--allow-edits", action="store_true", help="go on although the target or an evaluator was edited")
    add("--live", dest="batch", action="store_const", const=False, help="finish batches live")


def _what_to_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", help=_BASELINE)
    parser.add_argument("candidates", nargs="+", metavar="candidate", help="the runs to compare with it")
    _by(parser)


def _what_to_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        metavar="DATA_OR_SPEC",
        help="a data file, a spec (.yaml), sample:NAME for bundled data, or run:RUN to score a run again",
    )
    add("-e", "--evaluator", action="append", metavar="NAME", help="a name or module:function")
    _judge(parser)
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
    add("--tag", action="append", type=_pair, metavar="TAG=VALUE", help="such as commit=4f2a")
    add("--key", metavar="COLUMN", help="the column that pairs rows between runs")
    add("--repeats", type=int, metavar="N", help="ask the judge N times, to measure its noise")
    add("--attempts", type=int, metavar="N", help="have the target answer each row N times")
    add(
        "--margin",
        type=float,
        metavar="SHARE",
        help="score only the rows that this precision needs, such as 0.02",
    )
    add("--seed", type=int, metavar="N", help="chooses the rows that --margin takes")
    add("--separate", action="store_const", const=True, help="one request for each evaluator")
    add("--batch", action="store_const", const=True, help="use the provider's Batch API: half price, slower")
    add("--no-cache", dest="cache", action="store_const", const=False, help="do not use the cache")
    add("--budget", type=float, metavar="USD", help="stop, resumably, at this cost")


def _judge(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--judge",
        metavar="MODEL",
        help="default: the run's or spec's, else EVALKIT_JUDGE, else the embedded judge",
    )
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


def _what_to_prefer(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", help="a run's id, or a name for its newest run")
    add("new", help="the run that is to replace it")
    add("--question", metavar="TEXT", help="what makes an answer better; default: doing what was asked")
    add("--key", metavar="COLUMN", help="the column that pairs rows between runs")
    add("--budget", type=float, metavar="USD", help="stop at this cost")


def _sheets(parser: argparse.ArgumentParser) -> None:
    add, one_way = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("-e", "--evaluator", metavar="NAME", help="the evaluator that the labels are for")
    one_way("--export", metavar="FILE", help="write an .xlsx or .csv sheet for someone to label")
    one_way("--import", dest="sheet", metavar="FILE", help="store the labels of a filled-in sheet")
    add("--sample", type=int, metavar="N", help="export N random rows; default: all")
    add("--author", metavar="NAME", help="who filled in the sheet")


def _what_to_align(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("evaluator", help="the name of a judged evaluator")
    add("--labels", metavar="COLUMN", help="a column of labels; default: the stored ones")
    add("--budget", type=float, metavar="USD", help="stop at this cost")


def _which_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help="a run's id, or a name for its newest run")


def _outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--report", metavar="FILE", help="write the HTML report")
    add("--no-rows", action="store_true", help="keep all row text out of the report and the gate's output")
    add(
        "--column",
        action="append",
        metavar="NAME",
        help="show this unused column in the report's rows; repeatable",
    )
    add("--export", metavar="FILE", help="write the rows as .csv, .jsonl, .parquet or .xlsx")
    add("--baseline", metavar="RUN", help=f"the run to compare with: {_BASELINE}")
    _by(parser)


def _by(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--by", action="append", metavar="COLUMN", help="a column or nested path to slice by")


def _gate(parser: argparse.ArgumentParser) -> None:
    about = "The exit code is 1 if the run fails. These add to, or override, a spec's gate."
    add = parser.add_argument_group("gate", about).add_argument
    for option, kind, meaning in (
        ("--min-pass-rate", "SHARE", "the share of scored rows that must pass, such as 0.9 or f1=80%%"),
        ("--min-all-passed", "SHARE", "the share of cases that must pass in every attempt"),
        ("--min-coverage", "SHARE", "the share of rows that must be scored; with a floor, half by default"),
        ("--max-broken", "N", "how many rows that passed in the baseline may now fail"),
        ("--max-fall", "SHARE", "the largest fall from the baseline's pass rate that may be left open"),
    ):
        add(option, action="append", type=_limit, metavar=f"[NAME=]{kind}", help=meaning)
    add("--fail-on-regression", action="store_true", help="fail if worse than --baseline")
    add("--no-baseline", action="store_true", help="compare with nothing, so that this run starts a baseline")
    add("--allow-errors", action="store_const", const=True, help="errors fail the gate unless this is given")
    add(
        "--allow-empty",
        action="store_true",
        help="a window of traces with no traffic fails unless this is given",
    )
    add("--junit", metavar="FILE", help="write the verdict as JUnit XML")
    add("--json", metavar="FILE", help="write the verdict and the figures as JSON")
    add("--markdown", metavar="FILE", help="write them as Markdown, for a pull request")


def _pair(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} needs a name, '=' and a value, as in query=Question")
    return field.strip(), column


def _header(text: str) -> tuple[str, str]:
    # The text is not repeated, since it may hold a key.
    if not (found := re.fullmatch(r"\s*([\w-]+)\s*[:=]\s*(\S.*)", text)):
        raise argparse.ArgumentTypeError("a header is 'NAME: VALUE', as in 'X-Gateway-Key: ${GATEWAY_KEY}'")
    return found[1], found[2]


def _limit(text: str) -> tuple[str, str]:
    name, _, limit = text.rpartition("=")
    return name.strip(), limit.strip()
