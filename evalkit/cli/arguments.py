"""The commands and options of the command line."""

import argparse
import re
from collections.abc import Callable, Sequence

from evalkit.translation import tr, tr_later, trc

_BASELINE = tr_later(
    "a run's id, or a name or TAG=VALUE for the newest such run that completed and failed no gate"
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="evalkit", description=tr("Evaluate language models and agents."))
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")

    def command(name: str, does: str, *groups: Callable[[argparse.ArgumentParser], None]) -> None:
        made = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        # The wizard has its own switch, and what `lab` does not know goes to JupyterLab.
        for add_options in groups if name == "lab" else (*groups, _language):
            add_options(made)

    command("run", tr("score a file or repeat a spec, and store the run"), _what_to_evaluate, _outputs, _gate)
    command("estimate", tr("show what a run would cost, without a call"), _what_to_evaluate)
    command("resume", tr("finish a run that stopped"), _which_run, _how_to_resume, _outputs, _gate)
    command("check", tr("apply a gate to a stored run"), _which_run, _outputs, _gate)
    command("runs", tr("list the stored runs"))
    command("report", tr("show a stored run, and write its report"), _which_run, _outputs)
    command("compare", tr("compare stored runs with a baseline"), _what_to_compare)
    command("prefer", tr("ask a judge which of two runs has the better answers"), _what_to_prefer, _judge)
    command(
        "labels", tr("show agreement with a run's labels, or export or import a sheet"), _which_run, _sheets
    )
    command("align", tr("improve a judged evaluator from a run's labels"), _which_run, _what_to_align, _judge)
    command("evaluators", tr("list the evaluators"))
    command("clear-cache", tr("forget the cached verdicts"))
    command("lab", tr("open JupyterLab on the wizard; other options go to JupyterLab"))
    return parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = build_parser()
    options, passed_on = parser.parse_known_args(arguments)
    options.passed_on = passed_on
    if options.passed_on and options.command != "lab":
        parser.error(tr("unrecognized arguments: {arguments}", arguments=" ".join(options.passed_on)))
    return options


def asked_language(arguments: Sequence[str] | None) -> str | None:
    """The value of --language, which is read first because the help is written in it."""
    parser = argparse.ArgumentParser(prog="evalkit", add_help=False, allow_abbrev=False)
    _language(parser)
    language: str | None = parser.parse_known_args(arguments)[0].language
    return language


def _language(parser: argparse.ArgumentParser) -> None:
    about = tr("the language of printed text, the report and Markdown: en or zh; default: the locale's")
    parser.add_argument("--language", metavar="CODE", help=about)


def _how_to_resume(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--budget", type=float, metavar="USD", help=tr("a new budget for the whole run"))
    add(
        "--margin",
        type=float,
        metavar="SHARE",
        help=tr("continue a sample to this precision; 0 takes every row"),
    )
    add("--repeat-calls", action="store_true", help=tr("repeat target calls whose outcome is unknown"))
    add("--allow-edits", action="store_true", help=tr("go on although the target or an evaluator was edited"))
    add("--live", dest="batch", action="store_const", const=False, help=tr("finish batches live"))


def _what_to_compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", help=tr(_BASELINE))
    parser.add_argument("candidates", nargs="+", metavar="candidate", help=tr("the runs to compare with it"))
    _by(parser)


def _what_to_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "data",
        metavar="DATA_OR_SPEC",
        help=tr("a data file, a spec (.yaml), sample:NAME for bundled data, or run:RUN to score a run again"),
    )
    add("-e", "--evaluator", action="append", metavar="NAME", help=tr("a name or module:function"))
    _judge(parser)
    add("--target", action="append", metavar="MODEL", help=tr("a model that answers the rows first"))
    add(
        "--target-function",
        action="append",
        metavar="MODULE:FUNCTION",
        help=tr("a function that answers them"),
    )
    add("--scope", choices=("turn", "conversation"), help=tr("default: chosen from the data"))
    add(
        "--map",
        action="append",
        type=_pair,
        metavar="FIELD=COLUMN",
        help=tr("the column that holds a field; FIELD= leaves it unassigned"),
    )
    add("--name", help=tr("the evaluation's name; default: the file's"))
    add("--tag", action="append", type=_pair, metavar="TAG=VALUE", help=tr("such as commit=4f2a"))
    add("--key", metavar="COLUMN", help=tr("the column that pairs rows between runs"))
    add("--repeats", type=int, metavar="N", help=tr("ask the judge N times, to measure its noise"))
    add("--attempts", type=int, metavar="N", help=tr("have the target answer each row N times"))
    add(
        "--margin",
        type=float,
        metavar="SHARE",
        help=tr("score only the rows that this precision needs, such as 0.02"),
    )
    add("--seed", type=int, metavar="N", help=tr("chooses the rows that --margin takes"))
    add("--separate", action="store_const", const=True, help=tr("one request for each evaluator"))
    add(
        "--batch",
        action="store_const",
        const=True,
        help=tr("use the provider's Batch API: half price, slower"),
    )
    add("--no-cache", dest="cache", action="store_const", const=False, help=tr("do not use the cache"))
    add("--budget", type=float, metavar="USD", help=tr("stop, resumably, at this cost"))


def _judge(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--judge",
        metavar="MODEL",
        help=tr("default: the run's or spec's, else EVALKIT_JUDGE, else the embedded judge"),
    )
    add(
        "--base-url", metavar="URL", help=tr("the endpoint of --judge and --target; default: OPENAI_BASE_URL")
    )
    add("--api-key-env", metavar="NAME", help=tr("the environment variable that holds that endpoint's key"))
    add("--api", choices=("chat", "responses", "anthropic"), help=tr("that endpoint's API; default: chat"))
    add(
        "--header",
        action="append",
        type=_header,
        metavar="'NAME: VALUE'",
        help=tr("a header for that endpoint; write a secret as ${VARIABLE}, in single quotes"),
    )


def _what_to_prefer(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", help=tr("a run's id, or a name for its newest run"))
    add("new", help=tr("the run that is to replace it"))
    add("--question", metavar="TEXT", help=tr("what makes an answer better; default: doing what was asked"))
    add("--key", metavar="COLUMN", help=tr("the column that pairs rows between runs"))
    add("--budget", type=float, metavar="USD", help=tr("stop at this cost"))


def _sheets(parser: argparse.ArgumentParser) -> None:
    add, one_way = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("-e", "--evaluator", metavar="NAME", help=tr("the evaluator that the labels are for"))
    one_way("--export", metavar="FILE", help=tr("write an .xlsx or .csv sheet for someone to label"))
    one_way("--import", dest="sheet", metavar="FILE", help=tr("store the labels of a filled-in sheet"))
    add("--sample", type=int, metavar="N", help=tr("export N random rows; default: all"))
    add("--author", metavar="NAME", help=tr("who filled in the sheet"))


def _what_to_align(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("evaluator", help=tr("the name of a judged evaluator"))
    add("--labels", metavar="COLUMN", help=tr("a column of labels; default: the stored ones"))
    add("--budget", type=float, metavar="USD", help=tr("stop at this cost"))


def _which_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", help=tr("a run's id, or a name for its newest run"))


def _outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--report", metavar="FILE", help=tr("write the HTML report"))
    add(
        "--no-rows", action="store_true", help=tr("keep all row text out of the report and the gate's output")
    )
    add(
        "--column",
        action="append",
        metavar="NAME",
        help=tr("show this unused column in the report's rows; repeatable"),
    )
    add("--export", metavar="FILE", help=tr("write the rows as .csv, .jsonl, .parquet or .xlsx"))
    add("--baseline", metavar="RUN", help=tr("the run to compare with: {run}", run=tr(_BASELINE)))
    _by(parser)


def _by(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by", action="append", metavar="COLUMN", help=tr("a column or nested path to slice by")
    )


def _gate(parser: argparse.ArgumentParser) -> None:
    about = tr("The exit code is 1 if the run fails. These add to, or override, a spec's gate.")
    add = parser.add_argument_group(trc("options", "gate"), about).add_argument
    for option, kind, meaning in (
        ("--min-pass-rate", "SHARE", tr("the share of scored rows that must pass, such as 0.9 or f1=80%%")),
        ("--min-all-passed", "SHARE", tr("the share of cases that must pass in every attempt")),
        (
            "--min-coverage",
            "SHARE",
            tr("the share of rows that must be scored; with a floor, half by default"),
        ),
        ("--max-broken", "N", tr("how many rows that passed in the baseline may now fail")),
        ("--max-fall", "SHARE", tr("the largest fall from the baseline's pass rate that may be left open")),
    ):
        add(option, action="append", type=_limit, metavar=f"[NAME=]{kind}", help=meaning)
    add("--fail-on-regression", action="store_true", help=tr("fail if worse than --baseline"))
    add(
        "--no-baseline",
        action="store_true",
        help=tr("compare with nothing, so that this run starts a baseline"),
    )
    add(
        "--allow-errors",
        action="store_const",
        const=True,
        help=tr("errors fail the gate unless this is given"),
    )
    add(
        "--allow-empty",
        action="store_true",
        help=tr("a window of traces with no traffic fails unless this is given"),
    )
    add("--junit", metavar="FILE", help=tr("write the verdict as JUnit XML"))
    add("--json", metavar="FILE", help=tr("write the verdict and the figures as JSON"))
    add("--markdown", metavar="FILE", help=tr("write them as Markdown, for a pull request"))


def _pair(text: str) -> tuple[str, str]:
    field, equals, column = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(
            tr("{text} needs a name, '=' and a value, as in query=Question", text=repr(text))
        )
    return field.strip(), column


def _header(text: str) -> tuple[str, str]:
    # The text is not repeated, since it may hold a key.
    if not (found := re.fullmatch(r"\s*([\w-]+)\s*[:=]\s*(\S.*)", text)):
        raise argparse.ArgumentTypeError(
            tr("a header is 'NAME: VALUE', as in 'X-Gateway-Key: ${GATEWAY_KEY}'")
        )
    return found[1], found[2]


def _limit(text: str) -> tuple[str, str]:
    name, _, limit = text.rpartition("=")
    return name.strip(), limit.strip()
