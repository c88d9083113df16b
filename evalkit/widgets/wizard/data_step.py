"""The Data step: existing rows, synthetic rows, traces or a simulation."""

from pathlib import Path
from typing import Any

import ipywidgets as w

from evalkit.synthetic.simulate import MAX_REPEATS, MAX_TURNS
from evalkit.synthetic.synthesize import MAX_ROWS
from evalkit.translation import counted, sentences, tr, tr_later
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.data_picker import DataReader, browser, data_picker, uploader
from evalkit.widgets.forms.model_picker import model_picker
from evalkit.widgets.row_previews import PAGE, listed_rows, preview
from evalkit.widgets.state.answers import Generation
from evalkit.widgets.state.data_choices import DataChoice, check_document
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.run_rows import Reading, RunRows
from evalkit.widgets.state.trials import generate_preview
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.target_and_scope_steps import cards
from evalkit.widgets.wizard.trace_picker import recordings_form

SOURCES = {
    "dataset": (tr_later("Existing dataset"), tr_later("Your questions, from a file or a dataframe.")),
    "synthetic": (
        tr_later("Synthetic data"),
        tr_later("A model writes questions, from a description or your documents."),
    ),
    "traces": (tr_later("Existing traces"), tr_later("What the agent recorded. It is not called again.")),
    "simulated": (
        tr_later("Simulated conversations"),
        tr_later("A model plays the user in each of your scenarios."),
    ),
    "conversations": (
        tr_later("Existing conversations"),
        tr_later("What the agent recorded. It is not called again."),
    ),
}
_DOCUMENTS = (".txt", ".md", ".rst", ".pdf", ".docx")


def data_page(draft: Draft, changed: Action) -> list[Any]:
    def form() -> list[Any]:
        if draft.source == "dataset":
            return _existing(draft, draft.dataset, changed)
        if draft.source == "synthetic":
            return [
                _generation(draft, draft.questions, tr("Questions")),
                _generator(draft),
                preview_button(draft),
            ]
        return _simulation(draft, changed) if draft.source == "simulated" else recordings_form(draft, changed)

    def switched() -> None:
        draft.view.clear()
        body.show(*form())
        changed()

    sources: dict[str, tuple[str, str]] = {source: SOURCES[source] for source in draft.sources}
    body = Box(*form())
    title = tr("Which traces?") if draft.kind == "traces" else tr("Where do the rows come from?")
    choices = len(sources) > 1 and cards(sources, draft.source, draft, "asked_source", switched)
    return [markup.heading(title), choices, body]


def _existing(draft: Draft, origin: DataChoice, changed: Action) -> list[Any]:
    scope = draft.scope if origin is draft.dataset else "turn"

    def read() -> tuple[Reading, RunRows]:
        draft.load()
        return origin.load(draft.notebook), draft.rows()

    def draw(found: tuple[Reading, RunRows]) -> list[Any]:
        changed()
        reading, rows = found
        total, width = rows.table.shape

        def page(shown: range) -> str:
            return listed_rows(rows.page(shown, scope, unanswered=draft.calls_target), shown)

        size = tr(
            "{rows}, {columns}. Click a row to open it.",
            rows=counted(total, "row"),
            columns=counted(width, "column"),
        )
        joined = total != sum(map(len, reading.batches)) and tr(
            "Rows that share a conversation's id were joined."
        )
        about = markup.label(origin.name, sentences([joined or "", size]))
        pages = ui.paged(total, PAGE, page, kept=(draft.view, f"page of {origin.settings}"))
        return [about, *map(markup.notice, reading.notes), pages]

    def suits(sample: str) -> bool:
        if origin is draft.scenarios:
            return sample == "scenarios"
        return sample == "conversations" if scope == "conversation" else sample not in ("scenarios", "traces")

    reader = DataReader(origin, draft.view, read, draw)
    if origin.place is not None:
        reader.picked()
    picker = data_picker(origin, draft.notebook, suits, reader.picked, draft.view)
    return [ui.panel(picker, reader.options), reader.shown]


def _generation(draft: Draft, wanted: Generation, noun: str) -> Box:
    def documents(redraw: Action) -> list[Any]:
        def toggle(path: Path) -> None:
            wanted.files = [each for each in wanted.files if each != path]
            redraw()

        return [ui.button(p.name, lambda p=p: toggle(p), "chip", icon="times") for p in wanted.files]  # type: ignore[misc]

    def add(path: Path) -> None:
        check_document(path)
        wanted.files = list(dict.fromkeys([*wanted.files, path]))
        chosen.show(ui.redrawn(documents, "across"))

    def pickers() -> list[Any]:
        hint = markup.small(tr("Text, Markdown, PDF or Word. Rows then get a context and a ground truth."))
        upload = Box(uploader(_DOCUMENTS, add, several=True), hint, look="across middle")
        return [upload, browser(_DOCUMENTS, None, add)]

    chosen = Box(wanted.files and ui.redrawn(documents, "across"))
    example = tr("Customers who ask about returns and refunds, some of them annoyed")
    return ui.panel(
        Box(
            ui.bound(
                w.Textarea,
                tr("What to write"),
                wanted,
                "description",
                look="full",
                placeholder=example,
                rows=2,
            ),
            ui.bound(w.BoundedIntText, noun, wanted, "rows", look="narrow", min=1, max=MAX_ROWS),
            look="across top",
        ),
        ui.fold(tr("Draw on files"), pickers, kept=(draft.view, "files")),
        chosen,
    )


def _generator(draft: Draft, *settings: Any) -> Box:
    title = tr("The model that plays the user") if settings else tr("The model that writes them")
    return ui.panel(markup.label(title), model_picker(draft.generator, draft.notebook, "model"), *settings)


def _simulation(draft: Draft, changed: Action) -> list[Any]:
    def scenarios(writes: bool) -> None:
        draft.writes_scenarios = writes
        body.show(
            *[_generation(draft, draft.new_scenarios, tr("Scenarios"))]
            if writes
            else _existing(draft, draft.scenarios, changed)
        )

    body = Box()
    scenarios(draft.writes_scenarios)
    limits = ui.row(
        ui.bound(
            w.BoundedIntText, tr("Conversations a scenario"), draft, "conversations", min=1, max=MAX_REPEATS
        ),
        ui.bound(w.BoundedIntText, tr("Most turns"), draft, "max_turns", min=1, max=MAX_TURNS),
        markup.small(tr("A conversation ends sooner when the task is done.")),
    )
    choices = ui.switch(
        {False: tr("I have scenarios"), True: tr("Write them for me")}, draft.writes_scenarios, scenarios
    )
    title = markup.label(tr("Scenarios"), tr("What each user wants and knows."))
    return [Box(title, choices, look="across spread"), body, _generator(draft, limits), preview_button(draft)]


def preview_button(draft: Draft) -> Box:
    """A few generated rows, before the full run."""
    shown, talks = Box(), draft.source == "simulated"
    count = 2 if talks else 3
    label = tr("Preview 2 scenarios") if talks else tr("Preview 3 rows")
    start = ui.task(
        label,
        shown,
        lambda: generate_preview(draft, count),
        lambda rows: preview(rows, talks),
        tr("Generating"),
        kept=(draft.view, "preview"),
    )
    return Box(Box(start, markup.small(tr("It makes real calls.")), look="across middle"), shown)
