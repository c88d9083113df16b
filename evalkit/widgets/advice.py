"""The library's advice, which names Python arguments, reworded to name the wizard's controls.

It works on text, because a stored run keeps its error as text.
"""

import re

_READING = "under Reading options"
# Each pattern matches a whole piece of advice. The first that fits a piece of text replaces it.
_REWORDINGS = {
    r"Did you mean mapping=\{\".*?\": (\".*?\")\}\?": r"Is it the column \1? Choose it in the step Fields.",
    r"(Name its column with|Join them with|Choose one, for example with) mapping=.*": (
        "Choose its column in the step Fields."
    ),
    r"give header_row=": f"give its row {_READING}",
    r", as in ek\.load\(path, sheet=(.*?)\)": rf": type \1 in Sheet {_READING}",
    r"(, as in| with) ek\.load\(path, key=(.*?)\)": rf": type \2 in JSON key {_READING}",
    r", as in ek\.load\(path, encoding=(.*?)\)": rf" {_READING}, such as \1",
    r"read it with ek\.load\(path, local_media=True\).*": f"tick “Read the images and sounds” {_READING}.",
    r"Read (it|them) with ek\.load_traces\(path\)(, or evaluate ek\.Traces\(path\))?": (
        "Choose Traces in the first step"
    ),
    r"(?<=and answers, )use load": "choose Dataset in the first step",
    r"Choose fewer with sample=, since= or ids=": "Choose a shorter period or one agent",
    r", or pass credential=": "",
    r"Give it in US dollars a million tokens, as in ek\.Model.*": (
        "Give it under Budget and options or, for an agent of the notebook, as the price of its model there."
    ),
    r"Pass the API key as api_key=.*": "Paste its key in the key field.",
    r"Set \w+ or pass api_key=\..*": "Paste one in the key field, or give another endpoint.",
    r"Check the API key in EVALKIT_KEY_\w+": "Check the key, and paste it again",
    r"Pass the agent again as target=.*": "Paste them in the key field.",
    r"Name a judge: judge=.*": "Choose LLM judge in the step Evaluators.",
    r"use run\.resume\(repeat_calls=True\), or ek\.Target\(\.\.\., idempotent=True\)": (
        "tick “Repeat calls whose outcome is unknown” and resume"
    ),
    r"Start a new run with ek\.evaluate(, or insist with .*)?": "Click Run again",
    r"Correct answer=": "Correct “Path to the answer”",
    r"Give the path to its answer, as answer=": "Fill in “Path to the answer”",
    r"For a system prompt, use instructions=": "Text for every row belongs in System prompt",
    r"(and )?pass version=": r"\1fill in Version",
    r"so version= would have no effect(.*)leave version= out": r"so Version would have no effect\1leave Version empty",
    r"batch=True": "A provider batch",
    r",? or with batch=False to (finish it|judge) live": "",
    r"Use a model with api='chat'": "Choose the API Chat Completions",
    r" Give it max_input_tokens= to find rows that are too long\.": "",
    r"ek\.estimate gives its price; resume": "Resume",
    r"Give two or more, from score to meaning: levels=.*": "Write two or more lines, such as “1: rude”.",
    r" ek\.(runs|evaluators)\(\)[^.]* lists? them( all)?\.": "",
}


def for_forms(message: str) -> str:
    """The message as a user of the wizard can act on it.

    >>> for_forms('The data has no context. Did you mean mapping={"context": "passages"}?')
    'The data has no context. Is it the column "passages"? Choose it in the step Fields.'
    """
    for pattern, wording in _REWORDINGS.items():
        message = re.sub(pattern, wording, message)
    return message
