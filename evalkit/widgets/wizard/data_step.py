"""The Data step: existing rows, synthetic rows, traces or a simulation."""

from pathlib import Path
from typing import Any

import ipywidgets as w

from evalkit.formatting import counted
from evalkit.synthetic.simulate import MAX_REPEATS, MAX_TURNS
from evalkit.synthetic.synthesize import MAX_ROWS
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.data_picker import browser, data_picker, reading_options, uploader
from evalkit.widgets.forms.model_picker import model_picker
from evalkit.widgets.row_previews import preview
from evalkit.widgets.state.data_choices import DataChoice, LoadedRows, check_document
from evalkit.widgets.state.draft import Draft, Generation
from evalkit.widgets.state.trials import generate_preview, unscored
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.target_and_scope_steps import cards
from evalkit.widgets.wizard.trace_picker import recordings_form

SOURCES = {
    "dataset": "Existing dataset\nYour questions, from a file or a dataframe.",
    "synthetic": "Synthetic data\nA model writes questions, from a description or your documents.",
    "traces": "Existing traces\nWhat the agent recorded. It is not called again.",
    "simulated": "Simulated conversations\nA model plays the user in each of your scenarios.",
    "conversations": "Existing conversations\nWhat the agent recorded. It is not called again.",
}
_DOCUMENTS = (".txt", ".md", ".rst", ".pdf", ".docx")


def data_page(draft: Draft, changed: Action) -> list[Any]:
    def form() -> list[Any]:
        if draft.source == "dataset":
            return _existing(draft, draft.dataset, changed)
        if draft.source == "synthetic":
            return [_generation(draft.questions, "Questions"), _generator(draft), preview_button(draft)]
        return _simulation(draft, changed) if draft.source == "simulated" else recordings_form(draft, changed)

    def switched() -> None:
        body.show(*form())
        changed()

    sources: dict[str, str] = {source: SOURCES[source] for source in draft.sources}
    body = Box(*form())
    title = "Which traces?" if draft.kind == "traces" else "Where do the rows come from?"
    choices = len(sources) > 1 and cards(sources, draft.source, draft, "asked_source", switched)
    return [markup.heading(title), choices, body]


def _existing(draft: Draft, origin: DataChoice, changed: Action) -> list[Any]:
    shown, options = Box(), Box()
    scope = draft.scope if origin is draft.dataset else "turn"

    def draw(reading: LoadedRows) -> list[Any]:
        changed()
        rows = reading.rows
        size = f"{counted(rows.height, 'row')}, {counted(rows.width, 'column')}. Click a row to open it."
        return [markup.label(origin.name, size), preview(unscored(rows, scope, origin.mapping))]

    def load() -> None:
        shown.load(lambda: origin.load(draft.notebook), draw, f"Reading {origin.name}")

    def picked() -> None:
        options.show(origin.location in ("disk", "upload") and reading_options(origin, load))
        load()

    def suits(sample: str) -> bool:
        if origin is draft.scenarios:
            return sample == "scenarios"
        return sample == "conversations" if scope == "conversation" else sample not in ("scenarios", "traces")

    if origin.place is not None:
        picked()
    return [ui.panel(data_picker(origin, draft.notebook, suits, picked), options), shown]


def _generation(wanted: Generation, noun: str) -> Box:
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
        hint = markup.small("Text, Markdown, PDF or Word. Rows then get a context and a ground truth.")
        upload = Box(uploader(_DOCUMENTS, add, several=True), hint, look="across middle")
        return [upload, browser(_DOCUMENTS, None, add)]

    chosen = Box(wanted.files and ui.redrawn(documents, "across"))
    example = "Customers who ask about returns and refunds, some of them annoyed"
    return ui.panel(
        Box(
            ui.bound(
                w.Textarea, "What to write", wanted, "description", look="full", placeholder=example, rows=2
            ),
            ui.bound(w.BoundedIntText, noun, wanted, "rows", look="narrow", min=1, max=MAX_ROWS),
            look="across top",
        ),
        ui.fold("Draw on files", pickers),
        chosen,
    )


def _generator(draft: Draft, *settings: Any) -> Box:
    title = "The model that plays the user" if settings else "The model that writes them"
    return ui.panel(markup.label(title), model_picker(draft.generator, draft.notebook, "model"), *settings)


def _simulation(draft: Draft, changed: Action) -> list[Any]:
    def scenarios(writes: bool) -> None:
        draft.writes_scenarios = writes
        body.show(
            *[_generation(draft.new_scenarios, "Scenarios")]
            if writes
            else _existing(draft, draft.scenarios, changed)
        )

    body = Box()
    scenarios(draft.writes_scenarios)
    limits = ui.row(
        ui.bound(
            w.BoundedIntText, "Conversations a scenario", draft, "conversations", min=1, max=MAX_REPEATS
        ),
        ui.bound(w.BoundedIntText, "Most turns", draft, "max_turns", min=1, max=MAX_TURNS),
        markup.small("A conversation ends sooner when the task is done."),
    )
    choices = ui.switch(
        {False: "I have scenarios", True: "Write them for me"}, draft.writes_scenarios, scenarios
    )
    title = markup.label("Scenarios", "What each user wants and knows.")
    return [Box(title, choices, look="across spread"), body, _generator(draft, limits), preview_button(draft)]


def preview_button(draft: Draft) -> Box:
    """A few generated rows, before the full run."""
    shown, talks = Box(), draft.source == "simulated"
    count = 2 if talks else 3
    label = "Preview 2 scenarios" if talks else "Preview 3 rows"
    start = ui.task(
        label, shown, lambda: generate_preview(draft, count), lambda rows: preview(rows, talks), "Generating"
    )
    return Box(Box(start, markup.small("It makes real calls."), look="across middle"), shown)
