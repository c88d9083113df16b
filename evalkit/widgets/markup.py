"""The wizard's own HTML. Every value goes through Markup, so users' text stays text."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from evalkit.analysis.results import RunInfo
from evalkit.errors import EvalkitError
from evalkit.report.rendering import macros, stylesheet
from evalkit.translation import translated
from evalkit.widgets.advice import for_forms

_ICONS = {
    "agent": "robot",
    "model": "microchip",
    "dataset": "table",
    "traces": "stream",
    "turn": "comment",
    "conversation": "comments",
    "synthetic": "magic",
    "simulated": "user-friends",
    "conversations": "comments",
}


def styles() -> Markup:
    sheets = (files("evalkit.widgets").joinpath(name) for name in ("wizard.css", "results.css"))
    own = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    return stylesheet() + Markup(f"<style>{own}</style>")


def advice(text: str) -> str:
    """Text that the library wrote, in the wizard's terms and language."""
    return translated(for_forms(text))


def icon(key: Any) -> str:
    return _ICONS.get(key, "")


def heading(title: str, text: str = "") -> Markup:
    return Markup('<h3 class="ek-title">{}</h3><p class="ek-lead">{}</p>').format(title, text)


def label(title: str, text: str = "") -> Markup:
    return Markup('<h3>{}</h3><p class="ek-small">{}</p>').format(title, text)


def small(text: str) -> Markup:
    return Markup('<p class="ek-small">{}</p>').format(text)


def caption(text: str) -> Markup:
    return Markup('<h4 class="ek-caption">{}</h4>').format(text)


def blank(text: str) -> Markup:
    """A placeholder for an empty area."""
    return Markup('<p class="ek-blank">{}</p>').format(text)


def notice(text: str) -> Markup:
    return Markup('<p class="ek-notice">{}</p>').format(advice(text))


def success(text: str) -> Markup:
    return Markup('<p class="ek-success" role="status">{}</p>').format(text)


def busy(text: str) -> Markup:
    return Markup('<p class="ek-busy" role="status">{}…</p>').format(text)


def error(cause: BaseException | str) -> Markup:
    said = str(cause) if isinstance(cause, EvalkitError | str) else f"{type(cause).__name__}: {cause}"
    return Markup('<p class="ek-problem" role="alert">{}</p>').format(advice(said))


def code(text: str) -> Markup:
    return Markup('<pre class="ek-code">{}</pre>').format(text)


def tag(text: str, tone: str = "plain", detail: str = "") -> Markup:
    return Markup('<span class="ek-tag ek-{}" title="{}">{}</span>').format(tone, detail, text)


def line(parts: Iterable[str]) -> Markup:
    return Markup('<div class="ek-line">{}</div>').format(Markup().join(parts))


def pairs(items: Iterable[tuple[str, str]]) -> Markup:
    rows = (Markup("<dt>{}</dt><dd>{}</dd>").format(name, value) for name, value in items if value)
    return Markup('<dl class="ek-pairs ek-summary">{}</dl>').format(Markup().join(rows))


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """A table whose first column holds names, and whose others hold numbers."""

    def cells(kind: str, values: Sequence[str]) -> Markup:
        first, rest = Markup("<th>{}</th>").format(values[0]), Markup('<{0} class="ek-number">{1}</{0}>')
        return Markup("<tr>{}</tr>").format(first + Markup().join(rest.format(kind, v) for v in values[1:]))

    frame = Markup('<div class="ek-box ek-scroll"><table><thead>{}</thead><tbody>{}</tbody></table></div>')
    return frame.format(cells("th", head), Markup().join(cells("td", values) for values in rows))


def progress(done: int, total: int) -> Markup:
    return Markup('<progress value="{}" max="{}"></progress>').format(done, total or 1)


def title(info: RunInfo) -> Markup:
    name = Markup('<h3 class="ek-title" dir="auto">{}</h3>').format(info.name)
    return line([name, macros("overview").status(info), small(info.id)])
