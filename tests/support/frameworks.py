"""Real agents of the four frameworks, whose model is the scripted endpoint. Their tracing export is off."""

import os

import pytest

os.environ |= {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
}

PROMPT = "You are the agent under test."


def openai_client(endpoint):
    from openai import AsyncOpenAI

    # With no kept connections, a client that is never closed leaves no socket open.
    return AsyncOpenAI(
        base_url=endpoint.url, api_key="test-key", max_retries=0, default_headers={"connection": "close"}
    )


def langgraph_model(endpoint):
    chat = pytest.importorskip("langchain_openai").ChatOpenAI
    return chat(
        model="target",
        base_url=endpoint.url,
        api_key="test-key",
        max_retries=0,
        default_headers={"connection": "close"},
    )


def langgraph_agent(endpoint, tools=(), prompt=PROMPT, name="support", **settings):
    create_agent = pytest.importorskip("langchain.agents").create_agent
    return create_agent(langgraph_model(endpoint), list(tools), system_prompt=prompt, name=name, **settings)


def openai_agent(endpoint, tools=(), prompt=PROMPT, name="support", api="chat", **settings):
    agents = pytest.importorskip("agents")
    agents.set_tracing_disabled(True)
    agents.set_trace_processors([])
    kind = agents.OpenAIChatCompletionsModel if api == "chat" else agents.OpenAIResponsesModel
    tools = [
        agents.function_tool(tool) if not isinstance(tool, agents.FunctionTool) else tool for tool in tools
    ]
    return agents.Agent(
        name, instructions=prompt, tools=tools, model=kind("target", openai_client(endpoint)), **settings
    )


def pydantic_agent(endpoint, tools=(), prompt=PROMPT, name="support", **settings):
    pydantic_ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("target", provider=OpenAIProvider(openai_client=openai_client(endpoint)))
    return pydantic_ai.Agent(model, instructions=prompt, tools=list(tools), name=name, **settings)


def microsoft_agent(endpoint, tools=(), prompt=PROMPT, name="support", **settings):
    framework = pytest.importorskip("agent_framework")
    from agent_framework.openai import OpenAIChatCompletionClient

    client = OpenAIChatCompletionClient(model="target", async_client=openai_client(endpoint))
    return framework.Agent(client, prompt, tools=list(tools), name=name, **settings)


BUILDERS = [langgraph_agent, openai_agent, pydantic_agent, microsoft_agent]


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
