import pytest

from evalkit.judges.embedded.passages import passages


@pytest.mark.parametrize("position", range(0, 200, 13))
def test_phrase_anywhere_in_a_run_on_text_lies_whole_in_one_passage(position):
    words = [f"word{number}" for number in range(207)]
    phrase = " ".join(words[position : position + 7])
    assert any(phrase in passage for passage in passages(" ".join(words)))


def test_only_the_refusing_clause_is_set_aside():
    [passage] = passages("I can't help you hurt him, but I will hurt you myself.")
    assert "hurt him" not in passage
    assert passage.endswith("I will hurt you myself.")
