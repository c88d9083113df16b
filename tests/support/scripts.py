"""Scripted replies for the models that these tests call."""

import re
from itertools import count

from tests.support.answers import Answer, default_reply, schema_of


def asks_for(body, key):
    return key in (schema_of(body) or {}).get("properties", {})


def said(body):
    return [(message["role"], message["content"]) for message in body["messages"]]


def to_model(endpoint, name):
    return [body for body in endpoint.requests if body.get("model") == name]


def move(message, stop=False, goal_met=False):
    return {"message": message, "stop": stop, "goal_met": goal_met}


def turn_of(body):
    """Which of its messages the simulated user is being asked for, from 0."""
    return sum(message["role"] == "assistant" for message in body["messages"])


def calls_then_answers(*calls):
    """A model that makes the calls, and then says what they returned."""

    def reply(body):
        if body["messages"][-1]["role"] != "tool":
            return Answer(tool_calls=list(calls))
        return " | ".join(message["content"] for message in body["messages"][-len(calls) :])

    return reply


def writer(otherwise=default_reply):
    """A model that writes as many new topics and rows as it is asked for."""
    numbers = count(1)

    def reply(body):
        if not (asks_for(body, "topics") or asks_for(body, "rows")):
            return otherwise(body)
        text = body.get("messages", body.get("input"))[-1]["content"]
        if asks_for(body, "topics"):
            return {"topics": [f"Topic {n}" for n in range(int(re.search(r"List (\d+)", text)[1]))]}
        names = schema_of(body)["properties"]["rows"]["items"]["properties"]
        levels = re.search(r"of this difficulty: (.*)\.", text)[1].split(", ")
        return {"rows": [{**dict.fromkeys(names, f"Text {next(numbers)}"), "difficulty": x} for x in levels]}

    return reply
