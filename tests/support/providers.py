"""Stand-ins that refuse what each provider is documented or reported to refuse. Each is an endpoint's `reply`.

Given tools, each calls the first, and then says what it returned.
"""

from itertools import count

from tests.support.answers import Answer, default_reply, error, schema_of

_numbers = count(1)


def chat(finish="stop", usage=None, **message):
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    return Answer(payload={"choices": [choice], "usage": usage})


def _call(body, **more):
    function = {"name": body["tools"][0]["function"]["name"], "arguments": '{"order": "A1"}'}
    return {"id": f"call_{next(_numbers)}", "type": "function", "function": function, **more}


def _said(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def plain(body):
    if not body.get("tools"):
        return default_reply(body)
    last = body["messages"][-1]
    return last["content"] if last["role"] == "tool" else chat("tool_calls", tool_calls=[_call(body)])


def gemini(body):
    if "'enum': [1" in str(schema_of(body)):
        return error(400, "Invalid value at 'properties[0].value.enum[0]' (TYPE_STRING), 1")
    signed = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}
    if any(not call.items() >= signed.items() for said in _said(body) for call in said.get("tool_calls", [])):
        return error(400, "Function call is missing a thought_signature in functionCall parts.")
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        return chat("tool_calls", tool_calls=[_call(body, **signed)])
    return plain(body)


def deepseek(body):
    if schema_of(body):
        return error(400, "This response_format type is unavailable now")
    if "response_format" in body:
        return chat(content='{"fluency": {"reason": "Clear.", "score": 5}}', reasoning_content="Hm.")
    if body.get("tools") and any("reasoning_content" not in said for said in _said(body)):
        return error(400, "The `reasoning_content` in the thinking mode must be passed back to the API.")
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        return chat("tool_calls", content="", reasoning_content="Look it up.", tool_calls=[_call(body)])
    return plain(body)


def qwen(body):
    if body.get("enable_thinking") is not False:
        return error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    return plain(body)


def bedrock(body):
    answer = plain(body)
    return f"<reasoning>Let me see.</reasoning>{answer}" if isinstance(answer, str) else answer


def gpt(body):
    """From gpt-5.6 on."""
    if body.get("temperature", 1) != 1:
        return error(400, "Unsupported value: only the default (1) is supported.", param="temperature")
    if "messages" in body:
        refusal = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
        return error(400, refusal, param="reasoning_effort") if body.get("tools") else default_reply(body)

    def said(text, phase):
        return {
            "type": "message",
            "role": "assistant",
            "phase": phase,
            "content": [{"type": "output_text", "text": text}],
        }

    first = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"},
        said("Looking.", "commentary"),
    ]
    if body["input"][-1]["type"] != "function_call_output":
        call = {
            "type": "function_call",
            "call_id": "c1",
            "name": body["tools"][0]["name"],
            "arguments": '{"order": "A1"}',
        }
        return Answer(payload={"output": [*first, call]})
    if body["input"][-4:-2] != first:
        return error(400, "A function_call was provided without its required reasoning item.")
    return Answer(
        payload={
            "output": [said("Found it.", "commentary"), said(body["input"][-1]["output"], "final_answer")]
        }
    )


def claude(body):
    roles = [message["role"] for message in body["messages"]]
    if "max_tokens" not in body or roles != (["user", "assistant"] * len(roles))[: len(roles)]:
        return error(400, "Roles must alternate, and a limit is required.")
    if "temperature" in body:
        return error(400, "`temperature` is deprecated for this model.")
    if not body.get("tools"):
        return default_reply(body)
    thinking, last = (
        {"type": "thinking", "thinking": "Look it up.", "signature": "c2ln"},
        body["messages"][-1]["content"][-1],
    )
    if last["type"] != "tool_result":
        use = {
            "type": "tool_use",
            "id": "toolu_1",
            "name": body["tools"][0]["name"],
            "input": {"order": "A1"},
        }
        return Answer(payload={"content": [thinking, use], "stop_reason": "tool_use"})
    if body["messages"][-2]["content"][0] != thinking:
        return error(400, "Expected `thinking` or `redacted_thinking`, but found `tool_use`.")
    return last["content"][0]["text"]
