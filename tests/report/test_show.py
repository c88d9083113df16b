import json

import pytest

import evalkit as ek
from evalkit.data.samples import bundled


def test_long_text_is_shown_whole_and_stays_text(make_frame):
    reason = "<b>Not</b> in the context. " * 40
    shown = ek.show(make_frame(reason=[reason] * 3, score=[0.66666, None, 1.0]), limit=2)
    html = shown._repr_html_()
    assert html.count("&lt;b&gt;Not") == 80 and "<b>" not in html and "0.667" in html
    assert reason in repr(shown) and repr(shown).endswith("2 of 3 rows")


def test_messages_are_shown_as_a_transcript():
    assert "\nassistant: " in repr(ek.show(ek.sample("conversations").select("messages")))


@pytest.mark.parametrize("name", ["agents", "media"])
def test_a_notebook_that_needs_a_model_says_so(name):
    cells = json.loads((bundled("notebooks") / f"{name}.ipynb").read_bytes())["cells"]
    with pytest.raises(ek.EvalkitError, match="needs a model"):
        exec("".join(cells[1]["source"]), {})
