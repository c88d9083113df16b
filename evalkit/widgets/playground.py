"""The playground: chat with a target, score its replies, and go on to an evaluation."""

from typing import Any

from evalkit.data.messages.normalize import message
from evalkit.errors import SettingError
from evalkit.evaluation.spec import Spec
from evalkit.report.rows import chat_html
from evalkit.translation import tr
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import message_field
from evalkit.widgets.results.menus import View
from evalkit.widgets.row_previews import trial
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.trials import run_trial
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.evaluators_step import judge_panel


def chat_page(chat: Chat, draft: Draft, view: View, evaluate: Action, restart: Action) -> Box:
    log, status, scores = ui.html("", "log"), Box(), Box()

    def draw(*pending: Any) -> None:
        said = [*chat.messages, *pending]
        log.value = chat_html(said) if said else markup.blank(tr("Ask what your users would ask."))

    def send(text: str) -> None:
        field.value = ""
        if chat.pending:
            field.value = text
        elif text:
            chat.send(text)
            follow()

    def follow() -> None:
        if not chat.pending:
            return draw()
        text, outcome = chat.pending

        def answered(error: BaseException | None) -> Any:
            # A message that got no answer goes back into the field.
            if error and not field.value:
                field.value = text
            chat.pending, sender.disabled = None, False
            draw()
            return error and markup.error(error)

        sender.disabled = True
        draw(*[] if outcome.done() else [message("user", text)])
        return status.load(outcome.exception, answered, tr("Waiting for the answer"))

    def score() -> Any:
        if not chat.messages:
            raise SettingError("There is no reply to score yet. Send a message first.")
        turns, judge = chat.turns(), draft.build_judge()
        spec = Spec(turns, judge=getattr(judge, "value", judge), scope="turn", name="playground")
        return run_trial(spec, turns.height)

    field = message_field(tr("Message"), tr("Type a message"), send)
    field.value = view.get("message", "")
    field.observe(lambda event: view.update(message=event.new), "value")
    sender = ui.button(tr("Send"), lambda: send(field.value.strip()), "primary")
    follow()
    heading = ui.html(markup.heading(tr("Chat with {target}", target=chat.target.label)), "grow")
    top = Box(
        heading,
        ui.button(tr("New chat"), restart),
        ui.button(tr("Full evaluation"), evaluate),
        look="across middle",
    )
    scorer = ui.task(tr("Score the replies"), scores, score, trial, tr("Judging"), kept=(view, "scores"))
    hint = markup.small(tr("With the recommended evaluators that can run."))
    return Box(
        top,
        ui.panel(log, status, Box(field, sender, look="across unbroken")),
        judge_panel(draft, lambda: None),
        Box(scorer, hint, look="across middle"),
        scores,
    )
