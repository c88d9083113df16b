"""The notebook's agents, the endpoint's replies and the steps that the tests in JupyterLab share."""

from tests.support.endpoint import default_reply
from tests.support.scripts import asks_for, move, turn_of

AGENTS = '''
def get_order(order_id: str) -> dict:
    """Look up an order."""
    return {"status": "shipped"}

def returns_bot(query):
    return {"response": "You have 30 days from delivery.", "context": "Items can be returned within 30 days."}

model = ek.Model("target", base_url=URL, api_key="test-key")
support_agent = ek.Agent(model, "You are a shop's support agent.", tools=[get_order])
'''


def reply(body):
    if asks_for(body, "goal_met"):
        return move(f"Where is parcel {turn_of(body)}?", stop=turn_of(body) == 1, goal_met=True)
    return default_reply(body)


def choose_the_notebooks_judge(user):
    user.click("LLM judge")
    user.pick("Model from", "model (target)")
    user.field("Endpoint").wait_for(state="detached")


def submit_and_export(user, name):
    user.next("Ready to run?")
    user.type("Name", name)
    user.see(f'name="{name}"')
    user.see("Requests")
    user.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    user.click("Copy")
    user.button("Copied").wait_for()
    assert f'name="{name}"' in user.page.evaluate("navigator.clipboard.readText()")
    user.shot(f"{name}-review")
    user.click("Submit")
    user.button("Export").wait_for()
    user.see("Scored by")
    user.shot(f"{name}-results")
    user.click("Export", "Save")
    user.see("Saved ")
    assert f"<title>{name}" in (user.folder / f"{name}.html").read_text(encoding="utf-8")
    assert user.run("print(wizard.run.status, wizard.run.name)") == f"completed {name}"
