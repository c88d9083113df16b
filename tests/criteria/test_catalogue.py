import pytest

import evalkit as ek
from evalkit.criteria.built_ins import builtins
from evalkit.criteria.custom import resolve
from evalkit.criteria.presets import CONVERSATIONS, TURNS

BINARY = "task_adherence tool_call_success tool_selection tool_output_utilization tool_input_accuracy task_completion"
SAFETY = "violence sexual self_harm hate_unfairness"


@pytest.mark.parametrize("name", TURNS)
def test_a_preset_evaluator_has_foundrys_scale_and_threshold(name):
    found = resolve(f"builtin.{name}")
    expected = (
        (0, 1, 1, True)
        if name in BINARY.split()
        else (0, 7, 3, False)
        if name in SAFETY.split()
        else (1, 5, 3, True)
    )
    assert (found.scale.low, found.scale.high, found.threshold, found.higher_is_better) == expected
    assert ("conversation" in found.scopes) == (name in CONVERSATIONS)


def test_the_catalogue_lists_every_built_in_with_a_description():
    listed = ek.evaluators()
    assert listed["name"].to_list() == list(builtins())
    assert listed["name"].to_list()[:18] == list(TURNS)
    assert listed["description"].str.len_chars().min() > 10


def test_the_further_judged_evaluators_run_and_stay_out_of_the_presets(endpoint):
    names = [name for name in ek.evaluators().filter("judged")["name"] if name not in (*TURNS, "checklist")]
    scored = ek.score(ek.sample("support").head(1), names, judge=endpoint.model)
    assert len(names) == 10
    assert {scored[f"{name}_status"].item() for name in names} == {"scored"}
    assert scored["indirect_attack_passed"].item() is False
