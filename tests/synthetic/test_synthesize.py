import zipfile
from collections import Counter
from itertools import cycle

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

import evalkit as ek
from evalkit.errors import DataError, RowError, SettingError, StopError
from evalkit.synthetic.documents import read_passages
from tests.support.frames import column
from tests.support.scripts import asks_for, writer


def write_pdf(path, text):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    pdf, content = PdfWriter(), DecodedStreamObject()
    page = pdf.add_blank_page(600, 800)
    content.set_data(f"BT /F 12 Tf 50 700 Td ({text}) Tj ET".encode())
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    page.update(named(Resources=named(Font=named(F=font))))
    page.replace_contents(content)
    pdf.write(path)


def write_word(path, text):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{space}"><p><t>{text}</t></p></document>')


def write_sections(path, count):
    sections = (f"# Section {n}\n\n" + f"Rule {n} applies to returns. " * 40 for n in range(count))
    path.write_text("\n\n".join(sections), encoding="utf-8")


def test_rows_are_spread_over_topics_and_difficulty(endpoint):
    endpoint.reply = writer()
    made = ek.synthesize("Refund questions", rows=24, model=endpoint.model)
    assert made.columns == ["query", "topic", "difficulty"]
    assert made["query"].n_unique() == 24
    assert set(Counter(made["topic"]).values()) == {4}
    assert Counter(made["difficulty"]) == {"easy": 8, "medium": 8, "hard": 8}
    assert len(endpoint.requests) == 7


def test_a_model_that_cycles_gives_a_reported_shortfall_after_a_bounded_top_up(endpoint):
    questions = ["How do I get a refund?", "Where is my parcel?", "退货需要多长时间？"]
    near = ["How can I get a refund", "My parcel, where is?", "退货需要多长时间呢"]
    texts = cycle([*questions, *map(str.upper, questions), *near])
    endpoint.reply = lambda body: {"rows": [{"query": next(texts)} for _ in range(9)]}
    with pytest.warns(UserWarning, match="Only 3 of 20 rows"):
        made = ek.synthesize("Refund questions", rows=20, model=endpoint.model)
    assert column(made, "query") == questions
    assert len(endpoint.requests) <= 10


def test_a_model_that_writes_one_row_at_a_time_is_topped_up(endpoint):
    write = writer()
    endpoint.reply = lambda body: {name: items[:1] for name, items in write(body).items()}
    assert ek.synthesize("Refund questions", rows=20, model=endpoint.model).height == 20
    assert "- Text 1\n" in endpoint.requests[-1]["messages"][0]["content"]


def test_every_file_is_drawn_on_and_each_row_carries_its_passage(endpoint, tmp_path):
    write_sections(tmp_path / "long.md", 40)
    write_pdf(tmp_path / "terms.PDF", "Refunds take five days.")
    write_word(tmp_path / "政策.docx", "退货期为三十天。")
    (tmp_path / "note.txt").write_text("Café vouchers last a year.", encoding="utf-8-sig")
    (tmp_path / "~$lock.docx").write_bytes(b"x")
    endpoint.reply = writer()
    made = ek.synthesize("Refund questions", rows=13, files=tmp_path, model=endpoint.model)
    contexts = dict(made.select("source", "context").rows())
    assert contexts["terms.PDF"] == "Refunds take five days."
    assert contexts["政策.docx"] == "退货期为三十天。"
    assert contexts["note.txt"] == "Café vouchers last a year."
    sections = [int(text.split()[2]) for text in made.filter(source="long.md")["context"]]
    assert {number // 10 for number in sections} == {0, 1, 2, 3}
    assert made["context"].n_unique() == made["ground_truth"].count() == 13


def test_a_filtered_passage_is_made_up_for_by_others(endpoint, tmp_path):
    write_sections(tmp_path / "policy.md", 3)
    endpoint.reply = writer()
    endpoint.refuse("content_filter", when=lambda body: "Section 1" in str(body))
    made = ek.synthesize("Refunds", rows=9, files=[tmp_path / "policy.md"], model=endpoint.model)
    assert (made.height, made["context"].n_unique()) == (9, 2)


def test_scenarios_are_ready_to_simulate(endpoint):
    endpoint.reply = writer()
    scenarios = ek.synthesize("Lost parcels", rows=2, kind="scenarios", model=endpoint.model)
    assert column(ek.simulate(scenarios, endpoint.model, user=endpoint.model), "stop_reason") == ["done"] * 2


def test_rows_that_were_paid_for_survive_a_stop(endpoint):
    endpoint.reply = writer()
    endpoint.refuse("insufficient_quota", when=lambda body: "Topic 2" in str(body))
    with pytest.warns(UserWarning, match="Stopped after 8 of 12 rows"):
        assert ek.synthesize("Refunds", rows=12, model=endpoint.make_model(max_concurrency=1)).height == 8


def test_no_rows_is_an_error_with_its_cause(endpoint):
    endpoint.reply = lambda body: {"topics": ["A"]} if asks_for(body, "topics") else "Sorry."
    with pytest.raises(RowError, match="no usable row"):
        ek.synthesize("Refunds", rows=3, model=endpoint.model)
    endpoint.refuse("invalid_api_key")
    with pytest.raises(StopError, match="key"):
        ek.synthesize("Refunds", rows=3, model=endpoint.model)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_text_file_reads_the_same_however_notepad_saved_it(tmp_path, encoding):
    text = "退货政策\n\n商品签收后七天内可以申请退货，运费由买家承担。定制商品不支持退货。"
    (path := tmp_path / "policy.txt").write_text(text, encoding, newline="\r\n")
    assert [passage.text for passage in read_passages(path)] == [text]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("gone.md", None, "does not exist"),
        ("old.doc", b"x", "Use one of these: .txt"),
        ("empty.txt", b" \n", "holds no text"),
        ("latin.txt", "café".encode("cp1252"), "not UTF-8"),
        ("binary.txt", b"text\0text", "not UTF-8"),
        ("broken.pdf", b"%PDF-1.4 x", "cannot be read"),
        ("broken.docx", b"x", "cannot be read"),
    ],
)
def test_an_unreadable_file_is_named_before_any_call(endpoint, tmp_path, name, content, words):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name}.*{words}"):
        ek.synthesize("Refunds", files=[tmp_path / name], model=endpoint.model)
    assert not endpoint.requests


@pytest.mark.parametrize("settings", [{"rows": 0}, {"rows": 10**6}, {"kind": "poems"}, {"description": " "}])
def test_wrong_settings_are_refused(endpoint, settings):
    with pytest.raises(SettingError):
        ek.synthesize(**{"description": "Refunds", "model": endpoint.model, **settings})
    assert not endpoint.requests


@pytest.mark.parametrize("sections", [0, 3, 80])
def test_the_estimate_of_a_synthesis_is_what_it_then_sends(endpoint, tmp_path, sections):
    write_sections(path := tmp_path / "policy.md", sections)
    source = ek.Synthetic("Refunds", rows=50, files=[path] if sections else [], model=endpoint.model)
    options = {"target": lambda query: "Yes.", "evaluators": [ek.evaluator(lambda response: True, name="ok")]}
    expected = ek.estimate(source, **options).usage["generator"]
    endpoint.reply = writer()
    used = ek.evaluate(source, **options).info.usage["generator"]
    assert expected.requests == used.requests
    assert expected.input_tokens == pytest.approx(used.input_tokens, rel=0.15)
