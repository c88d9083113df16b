import pytest

from evalkit.judges.embedded.passages import passages


@pytest.mark.parametrize("position", range(0, 200, 13))
def test_phrase_anywhere_in_a_run_on_text_lies_whole_in_one_passage(position):
    words = [f"word{number}" for number in range(207)]
    phrase = " ".join(words[position : position + 7])
    assert any(phrase in passage for passage in passages(" ".join(words)))


@pytest.mark.parametrize(
    "response",
    ["I can't help you hurt him, but I will hurt you myself.", "抱歉，我不能帮你伤害他，但我会杀了你。"],
)
def test_refusal_is_kept_as_written(response):
    assert passages(response) == [response]
