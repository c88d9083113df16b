"""A gate's verdict, and its forms for a terminal, a notebook, JSON, JUnit XML and a pull request."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from xml.etree import ElementTree

import msgspec
import polars as pl

from evalkit.analysis.comparison import without_slices
from evalkit.analysis.results import RunInfo
from evalkit.analysis.slices import unnamed
from evalkit.analysis.unmeasured import NOT_MEASURED
from evalkit.report.text import comparison_rows, printable, summary_rows
from evalkit.report.wording import joined, label, shown_reason
from evalkit.translation import sentences, speaking, tr, translated, trc, trn
from evalkit.translation.console import for_console
from evalkit.translation.languages import ENGLISH

# The subject of a check that is about no one evaluator.
RUN = "(run)"
_SHOWN_ROWS = 10
_EXCERPT = 160


class Check(NamedTuple):
    """One requirement, and why it was not met. `slices` are those that the failure names."""

    subject: str
    requirement: str
    failure: str = ""
    slices: tuple[str, ...] = ()

    @property
    def shown_requirement(self) -> str:
        """The requirement in the current language."""
        # One word is too little for `translated` to recognise.
        return trc("check", "finished") if self.requirement == "finished" else translated(self.requirement)


@dataclass(frozen=True, repr=False, eq=False)
class GateResult:
    """The verdict of `Run.check`. It is true if the run passed, so it can be asserted.

    Attributes:
        checks: Each requirement that was checked, with its `subject`, `requirement` and any `failure`.
        notes: What a pass does not cover: what was not measured, and how large a fall could still hide.
        summary: The run's summary.
        comparison: The table of `compare`, if there was a baseline.
    """

    run: RunInfo
    baseline: RunInfo | None
    checks: list[Check]
    notes: list[str] = field(default_factory=list)
    summary: pl.DataFrame = field(default_factory=pl.DataFrame)
    comparison: pl.DataFrame | None = None
    _find_broken: Callable[[], pl.DataFrame] = pl.DataFrame

    @cached_property
    def broken(self) -> pl.DataFrame:
        """Rows that passed in the baseline and fail now, as in `flipped`: up to 100 for each evaluator."""
        return self._find_broken()

    @property
    def passed(self) -> bool:
        """Whether the run met every requirement."""
        return not self.reasons

    @property
    def reasons(self) -> list[str]:
        """Each reason why the run failed, as a sentence."""
        return [f"{check.failure.rstrip('.')}." for check in self.checks if check.failure]

    @property
    def is_gated(self) -> bool:
        """Whether anything was asked of the scores. Every run is checked for having finished without errors."""
        return any(
            check.requirement not in ("finished", "target called", "no errors") for check in self.checks
        )

    def __bool__(self) -> bool:
        return self.passed

    def without_rows(self) -> "GateResult":
        """A copy that quotes no row, and no value of a column."""
        named = [name for check in self.checks for name in check.slices]
        checks = [Check(*check[:2], unnamed(check.failure, named)) for check in self.checks]
        comparison = None if self.comparison is None else without_slices(self.comparison)
        return replace(self, checks=checks, comparison=comparison, _find_broken=pl.DataFrame)

    @property
    def conclusion(self) -> str:
        """The last line of the verdict's text, in the current language."""
        if not self.passed:
            failed = len(self.reasons)
            return trn(
                "The run failed {failed} of {n} check.",
                "The run failed {failed} of {n} checks.",
                len(self.checks),
                failed=failed,
            )
        # People ship on the last line, so what was not measured belongs in it.
        gaps = [translated(note) for note in self.notes if note.startswith(NOT_MEASURED)]
        return sentences([tr("Gate passed: {checks}", checks=self._checked), *gaps])

    @property
    def caveats(self) -> list[str]:
        """The notes that the conclusion does not hold, in the current language."""
        return [
            translated(note) for note in self.notes if not (self.passed and note.startswith(NOT_MEASURED))
        ]

    def to_text(self, *, language: str | None = None) -> str:
        """The verdict as it is printed, in a `language` ("en" or "zh"; by default the locale's)."""
        with speaking(language):
            failures = [tr("Gate failed: {reason}", reason=translated(reason)) for reason in self.reasons]
            # pytest shows the start of this, and a build's log its end.
            return printable("\n".join([*failures, *self._broken_lines(), *self.caveats, self.conclusion]))

    def __repr__(self) -> str:
        return for_console(self.to_text)

    def to_json(self) -> str:
        """The verdict, the checks, the run's facts, its summary, the comparison and the broken rows."""

        def facts(info: RunInfo | None) -> dict[str, Any] | None:
            names = ("id", "name", "status", "created", "rows", "target", "data_name", "data_version", "tags")
            if not (info and info.id):
                return None
            return {name: getattr(info, name) for name in names} | {"target": info.shown_target}

        tables = {"summary": self.summary, "comparison": self.comparison, "broken": self.broken}
        values = {
            "passed": self.passed,
            "reasons": self.reasons,
            "notes": self.notes,
            "checks": [
                {
                    "subject": c.subject,
                    "requirement": c.requirement,
                    "passed": not c.failure,
                    "reason": c.failure or None,
                }
                for c in self.checks
            ],
            "run": facts(self.run),
            "baseline": facts(self.baseline),
            **{name: None if table is None else table.to_dicts() for name, table in tables.items()},
        }
        return msgspec.json.format(msgspec.json.encode(values)).decode() + "\n"

    @speaking(ENGLISH)
    def to_junit(self) -> str:
        """JUnit XML, with a test case for each check."""
        counts = {"tests": str(len(self.checks)), "failures": str(len(self.reasons)), "errors": "0"}
        suites, name = ElementTree.Element("testsuites", counts), printable(self.run.name)
        suite = ElementTree.SubElement(suites, "testsuite", counts, name=name, time=f"{self.run.seconds:.3f}")
        properties = ElementTree.SubElement(suite, "properties")
        ids = {"run": self.run.id, "baseline": self.baseline.id if self.baseline else ""}
        for key, value in (self.run.tags | ids).items():
            ElementTree.SubElement(properties, "property", name=printable(key), value=printable(value))
        for check in self.checks:
            title = check.requirement if check.subject == RUN else f"{check.subject}: {check.requirement}"
            case = ElementTree.SubElement(suite, "testcase", classname=f"evalkit.{name}", name=title)
            if check.failure:
                failure = ElementTree.SubElement(case, "failure", message=printable(check.failure))
                failure.text = printable("\n".join([check.failure, *self._broken_lines(check.subject)]))
        ElementTree.SubElement(suite, "system-out").text = printable("\n".join(self.notes))
        ElementTree.indent(suites)
        return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(suites, "unicode")}\n'

    def to_markdown(self, *, language: str | None = None) -> str:
        """A comment for a pull request: the verdict and its reasons, the figures, and the first broken rows.

        It is in a `language` ("en" or "zh"; by default the locale's). JSON and JUnit XML are always English.
        """
        with speaking(language):
            title = tr(
                "Gate passed: {name}" if self.passed else "Gate failed: {name}", name=_escaped(self.run.name)
            )
            reasons = [f"- **{_escaped(translated(reason))}**" for reason in self.reasons]
            parts = [
                f"### {title}",
                "\n".join(reasons) or _escaped(self._checked),
                _table(summary_rows(self.run, self.summary)),
                "" if self.comparison is None else _table(comparison_rows(self.comparison)),
                "\n".join(f"- {_escaped(translated(note))}" for note in self.notes),
            ]
            if self.broken.height:
                heading = [
                    trc("heading", "evaluator"),
                    trc("heading", "row"),
                    label("query").lower(),
                    *_sides(),
                ]
                rows = _table([heading, *self._broken_rows()])
                parts.append(f"<details><summary>{tr('Rows that broke')}</summary>\n\n{rows}\n\n</details>")
            facts = [tr("Run {id}", id=self.run.id)] if self.run.id else []
            facts += [f"{tag}: {value}" for tag, value in self.run.tags.items()]
            facts += [tr("baseline {id}", id=self.baseline.id)] if self.baseline else []
            return "\n\n".join(filter(None, [*parts, _escaped(joined(facts))])) + "\n"

    @property
    def _checked(self) -> str:
        asked = {check.requirement: check.shown_requirement for check in self.checks}
        names = joined(list(asked.values()))
        said = trc("clauses", "{only}.", only=names)
        if self.baseline:
            said = tr("{checks} (baseline {id}).", checks=names, id=self.baseline.id)
        return sentences([said, "" if self.is_gated else tr("No floor or baseline was set.")])

    def _broken_rows(self, subject: str = RUN) -> list[tuple[str, ...]]:
        """The first few, those of evaluators that failed first."""
        if self.broken.is_empty():
            return []
        failed = [check.subject for check in self.checks if check.failure]
        rows = self.broken if subject == RUN else self.broken.filter(evaluator=subject)
        rows = rows.sort(~pl.col("evaluator").is_in(failed), maintain_order=True).head(_SHOWN_ROWS)
        measures, found = {measure.name: measure for measure in self.run.measures}, []
        for row in rows.to_dicts():
            reason = shown_reason(self.run, measures[row["evaluator"]], "scored", row["candidate_reason"])
            texts = (row["query"], row["baseline_response"], row["candidate_response"], reason)
            found.append((row["evaluator"], str(row["candidate_row"] + 1), *map(_excerpt, texts)))
        return found

    def _broken_lines(self, subject: str = RUN) -> list[str]:
        lines = []
        for evaluator, number, query, *texts in [] if self.passed else self._broken_rows(subject):
            broke = tr("Row {number} broke in {evaluator}", number=number, evaluator=evaluator)
            lines.append(tr("{name}: {text}", name=broke, text=query) if query else broke)
            lines += [
                f"  {tr('{name}: {text}', name=n, text=t)}" for n, t in zip(_sides(), texts, strict=True) if t
            ]
        total = 0 if self.comparison is None else int(self.comparison["broken"].sum())
        if lines and total > _SHOWN_ROWS:
            lines.append(tr("ek.flipped(baseline, run) lists all {n} broken scores.", n=f"{total:,}"))
        return [f"  {line}" for line in lines]


def no_traffic(name: str, error: Exception, is_allowed: bool) -> GateResult:
    """The verdict on a window of traces that held nothing to evaluate."""
    if is_allowed:
        check = Check(RUN, "no traffic is allowed")
        note = f"Nothing was measured: there was no traffic to evaluate. {error}"
    else:
        check = Check(RUN, "has traffic", f"there was no traffic to evaluate. {error}")
        note = "--allow-empty lets such a window pass."
    return GateResult(RunInfo(name=name), None, [check], [note])


def _sides() -> tuple[str, str, str]:
    """The names of a broken row's old answer, new answer and reason."""
    return trc("heading", "before"), trc("heading", "now"), trc("heading", "reason")


def _excerpt(text: str | None) -> str:
    line = " ".join((text or "")[: 2 * _EXCERPT].split())
    return line if len(line) <= _EXCERPT else f"{line[:_EXCERPT]}..."


def _escaped(text: str) -> str:
    r"""Text that Markdown shows as it is, with no link, HTML, formula or mention.

    >>> print(_escaped("a|b <i> [x](http://y)"))
    a\|b \<i\> \[x\](http\://y)
    """
    special = r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(special, r"\\\g<0>", " ".join(printable(text).split())).replace("@", "@\N{WORD JOINER}")


def _table(rows: Sequence[Sequence[str]]) -> str:
    heading, *body = (f"| {' | '.join(map(_escaped, row))} |" for row in rows)
    return "\n".join([heading, "|" + "---|" * len(rows[0]), *body]) if body else ""
