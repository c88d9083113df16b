"""The playground: chat with a target, score its replies, and go on to an evaluation."""

import threading
from typing import Any

import ipywidgets as w

from evalkit.data.messages.normalize import message
from evalkit.errors import SettingError
from evalkit.evaluation.spec import Spec
from evalkit.report.rows import chat_html
from evalkit.widgets import markup, ui
from evalkit.widgets.row_previews import trial
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.trials import run_trial
from evalkit.widgets.ui import Action, Box
from evalkit.widgets.wizard.evaluators_step import judge_panel


def chat_page(chat: Chat, draft: Draft, evaluate: Action, restart: Action) -> Box:
    log, status, scores, pressed = ui.html("", "log"), Box(), Box(), threading.Event()

    def draw(*pending: Any) -> None:
        said = [*chat.messages, *pending]
        log.value = chat_html(said) if said else markup.blank("Ask what your users would ask.")

    def send() -> None:
        if (text := field.value.strip()) and not sender.disabled:
            sender.disabled, field.value, before = True, "", len(chat.messages)

            def after() -> None:
                # A message that got no answer goes back into the field.
                if len(chat.messages) == before and not field.value:
                    field.value = text
                sender.disabled = False
                draw()

            draw(message("user", text))
            status.load(lambda: chat.say(text), lambda _: None, "Waiting for the answer", after)

    def entered(_: Any, content: dict[str, Any], __: Any) -> None:
        # The browser reports Enter just before it reports the text, and only if the text is new.
        if content.get("event") == "submit":
            pressed.set()
            threading.Timer(0.3, ui.guarded, (field, send_if_entered)).start()

    def send_if_entered() -> None:
        if pressed.is_set() and field.value:
            pressed.clear()
            send()

    def score() -> Any:
        if not chat.messages:
            raise SettingError("There is no reply to score yet. Send a message first.")
        turns, judge = chat.turns(), draft.build_judge()
        spec = Spec(turns, judge=getattr(judge, "value", judge), scope="turn", name="playground")
        return run_trial(spec, turns.height)

    field = ui.control(
        w.Text, "Message", "", lambda _: send_if_entered(), "full bare", placeholder="Type a message"
    )
    field.on_msg(entered)
    sender = ui.button("Send", send, "primary")
    draw()
    heading = ui.html(markup.heading(f"Chat with {chat.target.label}"), "grow")
    top = Box(
        heading,
        ui.button("New chat", restart),
        ui.button("Full evaluation", evaluate),
        look="across middle",
    )
    scorer = ui.task("Score the replies", scores, score, trial, "Judging")
    hint = markup.small("With the recommended evaluators that can run.")
    return Box(
        top,
        ui.panel(log, status, Box(field, sender, look="across unbroken")),
        judge_panel(draft, lambda: None),
        Box(scorer, hint, look="across middle"),
        scores,
    )
