import polars as pl

import evalkit as ek
from evalkit.criteria.evaluator import Verdict
from evalkit.judges.judge import Judge


class ByLength(Judge):
    name = "by length"

    def __init__(self):
        self.asked = []

    def identity(self, evaluator, scope, repeat):
        return [self.name, evaluator.name]

    def ask(self, assignment, job):
        for question in assignment.questions:
            self.asked.append(question.content)
            score = 5 if b"long answer" in question.content else 1
            assignment.answer(question, dict.fromkeys(question.verdict_keys, Verdict(score, "Counted.")))


def test_any_judge_is_asked_once_for_each_distinct_row_and_its_verdicts_are_cached():
    judge, rows = ByLength(), pl.DataFrame({"response": ["no", "a long answer", "no"]})
    for _ in range(2):
        assert ek.score(rows, ["fluency"], judge=judge)["fluency"].to_list() == [1, 5, 1]
    assert judge.asked == [b'{"response":"no"}', b'{"response":"a long answer"}']
