"""Drafts with their steps answered, for the tests of the wizard's state."""

from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.target_choices import ModelChoice, TargetChoice


def answered(kind, scope="turn", source=None, data=None, location="sample", **answers):
    judge = ModelChoice(variable="model")
    usual = {"judge": judge, "generator": judge, "uses_llm": True}
    usual |= {"agents": [TargetChoice("notebook", "bot")], "models": [TargetChoice("model", model=judge)]}
    draft = Draft(kind=kind, asked_scope=scope, asked_source=source, **usual | answers)
    draft.questions.description = draft.new_scenarios.description = "Returns"
    draft.questions.rows = draft.new_scenarios.rows = draft.max_turns = 2
    if data:
        draft.origin.pick(location, data)
        draft.load()
    return draft


def chosen(draft):
    return {offer.evaluator.name for offer in draft.offers() if offer.chosen}


def run_as_shown(draft, cells):
    exec(draft.python(), cells)
    assert cells["spec"] == draft.spec()
    return cells["run"]
