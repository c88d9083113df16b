import pandas as pd

import evalkit as ek
from evalkit.widgets.state.draft import Draft
from tests.widgets.drafts import run_as_shown


def test_values_without_a_name_get_one_so_that_the_python_runs(cells, endpoint):
    cells["wizard_data"] = "mine"
    rows = pd.DataFrame({"query": ["Why?"]})
    wizard = ek.wizard(rows, target=lambda query: "So.", judge=endpoint.make_model("other"))
    assert run_as_shown(wizard.draft, cells).status == "completed" and cells["wizard_data"] == "mine"


def test_the_notebooks_agents_are_offered_but_not_their_tools(cells):
    exec("def tool(order: str): ...\ndef add(a, b): ...\nagent = ek.Agent(model, tools=[tool])", cells)
    assert set(Draft().notebook.agents()) == {"agent", "bot"}
