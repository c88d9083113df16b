import json
import sys

import polars as pl
import pytest

import evalkit as ek
from evalkit.criteria.built_ins import builtins
from evalkit.criteria.function_names import find_function
from evalkit.criteria.serialization import from_spec, to_spec
from evalkit.settings import name_of

CHECKS = """
import evalkit as ek

@ek.evaluator(threshold=3, higher_is_better=False)
def length(response) -> int:
    return len(response)

def cites(response) -> bool:
    return "#" in response

class Checker:
    def check(self, response) -> bool:
        return True
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my_checks.py").write_text(CHECKS, encoding="utf-8")
    yield tmp_path
    sys.modules.pop("my_checks", None)


def through_json(evaluator):
    return from_spec(json.loads(json.dumps(to_spec(evaluator))))


def test_an_unchanged_builtin_is_written_as_its_name():
    assert [to_spec(builtin) for builtin in builtins().values()] == list(builtins())


@pytest.mark.parametrize(
    "evaluator",
    [
        ek.evaluator("fluency", name="style", threshold=4),
        ek.evaluator("f1", threshold=None),
        ek.evaluator("regex", pattern=r"B-\d+", ignore_case=True, name="order"),
        ek.evaluator("contains", text=("a", "b"), higher_is_better=False),
        ek.evaluator("json_schema", schema={"type": "object", "required": ("a",)}),
        ek.evaluator("ndcg", k=None),
        ek.evaluator("tool_call_match", mode="in_order", arguments="subset"),
        ek.Rubric(
            "礼貌", "{{response}} 礼貌吗？", levels={0: "否", 0.5: "一般", 1: "是"}, not_applicable="No text."
        ),
        ek.Rubric("risk", "How risky is {{messages}}?", scale=(0, 10), higher_is_better=False, version=4),
        ek.Rubric("plain", "Is it plain?", threshold=None),
    ],
    ids=lambda evaluator: evaluator.name,
)
def test_an_evaluator_survives_being_written(evaluator):
    assert through_json(evaluator) == evaluator


def test_an_expression_survives_being_written():
    short = through_json(ek.evaluator(pl.col("response").str.len_chars() < 3, name="short"))
    assert ek.score(pl.DataFrame({"response": ["a", "abc"]}), [short])["short_passed"].to_list() == [
        True,
        False,
    ]


def test_python_code_in_an_expression_is_neither_stored_nor_loaded():
    expression = pl.col("response").map_elements(lambda text: text.count("é") % 3, return_dtype=pl.Int64)
    spec = to_spec(ek.evaluator(expression, name="accents"))
    with pytest.raises(ek.EvalkitError, match="was not stored"):
        from_spec(spec)
    with pytest.raises(ek.EvalkitError, match="never loaded"):
        from_spec({**spec, "expression": expression.meta.serialize(format="json")})


def test_functions_are_found_in_the_folder_and_survive_being_written(folder):
    length = from_spec("my_checks:length", folder)
    assert (length.threshold, length.higher_is_better) == (3, False)
    for evaluator in (
        length,
        length.with_threshold(9),
        from_spec({"function": "my_checks:cites", "name": "c"}, folder),
    ):
        assert through_json(evaluator) == evaluator
    assert str(folder) not in sys.path


def test_a_function_that_its_name_does_not_lead_to_is_never_swapped_for_another(folder):
    for function in (find_function("my_checks:Checker", folder)().check, lambda response: True):
        with pytest.raises(ek.EvalkitError, match="top level"):
            find_function(name_of(function), folder)


def test_a_namesake_module_from_another_folder_is_refused(folder, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    (other / "my_checks.py").write_text(CHECKS, encoding="utf-8")
    find_function("my_checks:cites", folder)
    with pytest.raises(ek.EvalkitError, match="already loaded"):
        find_function("my_checks:cites", other)


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("my_checks:cite", "Did you mean 'cites'"),
        ("no_such_module:f", "could not be imported"),
        ("__main__:gone", "Run the cell"),
        ("my_checks:", "module:function"),
        ({"threshold": 3}, "which evaluator"),
        ({"name": "r", "question": "Good?", "level": {}}, "Did you mean 'levels'"),
        ({"name": "e", "expression": "{}"}, "cannot read"),
        (3, "a name or a mapping"),
    ],
)
def test_a_mistake_in_a_spec_is_explained(folder, written, message):
    with pytest.raises(ek.EvalkitError, match=message):
        from_spec(written, folder)
