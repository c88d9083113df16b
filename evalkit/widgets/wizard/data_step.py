"""Where the rows come from."""

from pathlib import Path
from typing import Any

import ipywidgets as w

from evalkit.report.formatting import counted
from evalkit.synthetic.simulate import MAX_REPEATS, MAX_TURNS
from evalkit.synthetic.synthesize import MAX_ROWS
from evalkit.widgets import controls as kit
from evalkit.widgets import files
from evalkit.widgets import markup as looks
from evalkit.widgets.controls import Action, Box
from evalkit.widgets.models import model_picker
from evalkit.widgets.previews import preview
from evalkit.widgets.state.draft import Draft, Generation
from evalkit.widgets.state.origins import Origin, Reading
from evalkit.widgets.state.trials import generated, unscored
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
            return [_generation(draft.questions, "Questions"), _generator(draft), previewer(draft)]
        return _simulation(draft, changed) if draft.source == "simulated" else recordings_form(draft, changed)

    def switched() -> None:
        body.show(*form())
        changed()

    body, sources = Box(*form()), {source: SOURCES[source] for source in draft.sources}
    title = "Which traces?" if draft.kind == "traces" else "Where do the rows come from?"
    choices = len(sources) > 1 and cards(dict(sources.items()), draft.source, draft, "asked_source", switched)
    return [looks.heading(title), choices, body]


def _existing(draft: Draft, origin: Origin, changed: Action) -> list[Any]:
    shown, options = Box(), Box()
    scope = draft.scope if origin is draft.dataset else "turn"

    def draw(reading: Reading) -> list[Any]:
        changed()
        rows = reading.rows
        size = f"{counted(rows.height, 'row')}, {counted(rows.width, 'column')}. Click a row to open it."
        return [looks.label(origin.name, size), preview(unscored(rows, scope))]

    def load() -> None:
        shown.load(lambda: origin.load(draft.notebook), draw, f"Reading {origin.name}")

    def picked() -> None:
        options.show(origin.way in ("disk", "upload") and files.reading_options(origin, load))
        load()

    def suits(sample: str) -> bool:
        if origin is draft.scenarios:
            return sample == "scenarios"
        return sample == "conversations" if scope == "conversation" else sample not in ("scenarios", "traces")

    if origin.place is not None:
        picked()
    return [kit.panel(files.origin_picker(origin, draft.notebook, suits, picked), options), shown]


def _generation(wanted: Generation, noun: str) -> Box:
    def documents(redraw: Action) -> list[Any]:
        def toggle(path: Path) -> None:
            wanted.files = [each for each in wanted.files if each != path]
            redraw()

        return [kit.button(p.name, lambda p=p: toggle(p), "chip", icon="times") for p in wanted.files]  # type: ignore[misc]

    def add(path: Path) -> None:
        wanted.files = list(dict.fromkeys([*wanted.files, path]))
        chosen.show(kit.redrawn(documents, "across"))

    def pickers() -> list[Any]:
        hint = looks.small("Text, Markdown, PDF or Word. Rows then get a context and a ground truth.")
        upload = Box(files.uploader(_DOCUMENTS, add, several=True), hint, look="across middle")
        return [upload, files.browser(_DOCUMENTS, None, add)]

    chosen = Box(wanted.files and kit.redrawn(documents, "across"))
    example = "Customers who ask about returns and refunds, some of them annoyed"
    return kit.panel(
        Box(
            kit.bound(
                w.Textarea, "What to write", wanted, "description", look="full", placeholder=example, rows=2
            ),
            kit.bound(w.BoundedIntText, noun, wanted, "rows", look="narrow", min=1, max=MAX_ROWS),
            look="across top",
        ),
        kit.fold("Draw on files", pickers),
        chosen,
    )


def _generator(draft: Draft, *settings: Any) -> Box:
    title = "The model that plays the user" if settings else "The model that writes them"
    return kit.panel(looks.label(title), model_picker(draft.generator, draft.notebook, "model"), *settings)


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
    limits = kit.row(
        kit.bound(
            w.BoundedIntText, "Conversations a scenario", draft, "conversations", min=1, max=MAX_REPEATS
        ),
        kit.bound(w.BoundedIntText, "Most turns", draft, "max_turns", min=1, max=MAX_TURNS),
        looks.small("A conversation ends sooner when the task is done."),
    )
    ways = kit.switch(
        {False: "I have scenarios", True: "Write them for me"}, draft.writes_scenarios, scenarios
    )
    title = looks.label("Scenarios", "What each user wants and knows.")
    return [Box(title, ways, look="across spread"), body, _generator(draft, limits), previewer(draft)]


def previewer(draft: Draft) -> Box:
    """A few generated rows, before the full run."""
    shown, talks = Box(), draft.source == "simulated"
    count = 2 if talks else 3
    label = "Preview 2 scenarios" if talks else "Preview 3 rows"
    start = kit.task(
        label, shown, lambda: generated(draft, count), lambda rows: preview(rows, talks), "Generating"
    )
    return Box(Box(start, looks.small("It makes real calls."), look="across middle"), shown)
