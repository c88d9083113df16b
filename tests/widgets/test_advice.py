import re

import openpyxl
import polars as pl
import pytest

import evalkit as ek
from evalkit.translation.extraction import source_messages
from evalkit.translation.phrasebook import Phrasebook
from evalkit.widgets import markup
from evalkit.widgets.advice import wordings


def two_sheets(folder):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("More")):
        for row in (["query", "response"], ["Why?", "So."]):
            sheet.append(row)
    book.save(folder / "two.xlsx")
    return folder / "two.xlsx"


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


MISTAKES = {
    "Sheet": lambda folder: ek.load(two_sheets(folder)),
    "JSON key": lambda folder: ek.load(written(folder / "a.json", '{"a": [{"x": 1}], "b": [{"x": 2}]}')),
    "Reading options": lambda folder: ek.load(written(folder / "a.csv", "a,b\n1,2\n1,2\n1,2,3,4\n")),
    "step Fields": lambda _: ek.score(pl.DataFrame({"response": ["So."], "right": ["So."]}), ["f1"]),
    "LLM judge": lambda _: ek.score(ek.sample("support"), ["fluency"], judge="embedded"),
}


@pytest.mark.parametrize("control", MISTAKES)
def test_an_error_names_a_control_and_no_python(control, tmp_path):
    with pytest.raises(ek.EvalkitError) as raised:
        MISTAKES[control](tmp_path)
    shown = markup.error(raised.value).striptags()
    assert control in shown and not re.search(r"\w=|\bek\.", shown), shown


def test_each_reworded_sentence_is_one_that_the_library_writes():
    written = [
        each.id
        for each in source_messages()
        if each.context == "library" and any(path != "widgets/advice.yaml" for path, _ in each.locations)
    ]
    # A wording may be for a narrower or a wider case than the template, so either may fit the other.
    library = Phrasebook({sentence: "" for sentence in written if not sentence.startswith("{")})
    stale = [
        sentence
        for sentence in wordings()
        if library.reword(sentence.format(*"xy"))
        and not any(Phrasebook({sentence: ""}).reword(each.format(*"abcdefghij")) == "" for each in written)
    ]
    assert not stale, "\n".join(stale)
