"""How long 200 simulated conversations take, against one: python -m benchmarks.simulation [CONVERSATIONS]

Each has 10 turns, and every reply, the agent's or the user's, takes 0.2 s. The target is a model, and then the
shop's agent, which has a SQLite database for each conversation and calls a tool in every turn. The scripted
endpoint runs in a process of its own. Each timing uses new model names, so the engine starts cold.
"""

import multiprocessing
import sys
import time

import evalkit as ek
from evalkit.examples import shop
from tests.support.answers import Answer, schema_of
from tests.support.endpoint import Endpoint

TURNS = 10
SENTENCE = "I ordered a tent two weeks ago, and the tracking page has not changed since Monday. "


def reply(body):
    if "tools" in body and body["messages"][-1]["role"] == "user":
        return Answer(tool_calls=[("cancel_order", {"order_id": "A-101"})])
    return {"message": SENTENCE, "stop": False, "goal_met": False} if schema_of(body) else SENTENCE * 4


def serve(pipe):
    with Endpoint(reply, delay=0.2, record=False) as endpoint:
        pipe.send(endpoint.url)
        pipe.recv()


def timed(url, conversations, stateful, turns=TURNS):
    agent, user = (
        ek.Model(f"{role}-{conversations}-{turns}-{stateful}", url, "key") for role in ("agent", "user")
    )
    if stateful:
        agent = ek.Target(
            ek.Agent(agent, shop.POLICY, shop.TOOLS), setup=shop.open_shop, teardown=shop.close_shop
        )
    scenarios = [f"Customer {number} is waiting for a parcel." for number in range(conversations)]
    started, cpu = time.perf_counter(), time.process_time()
    made = ek.simulate(scenarios, agent, user=user, max_turns=turns, progress=False)
    assert made["turns"].to_list() == [turns] * conversations
    assert not stateful or all(state["A-101"] == "cancelled" for state in made["final_state"])
    return time.perf_counter() - started, time.process_time() - cpu


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=[theirs], daemon=True)
    server.start()
    url = ours.recv()
    for stateful in (False, True):
        timed(url, 1, stateful, turns=1)  # Imports would flatter the ratio.
        one, _ = timed(url, 1, stateful)
        many, cpu = timed(url, count, stateful)
        print("The shop's agent" if stateful else "A model")
        print(f"  1 conversation: {one:.2f} s. {count}: {many:.2f} s, {many / one:.2f} times as long.")
        print(f"  Client CPU: {1000 * cpu / ((2 + stateful) * TURNS * count):.2f} ms a request.")
    ours.send("done")
    server.join()
