"""What other tools and people call each field."""

import re
import unicodedata
from functools import lru_cache

TEXT_FIELDS = ("query", "response", "context", "ground_truth")

_ALIASES = {
    "query": """question questions input inputs prompt user_input user_query user_question user_message user_prompt
        input_text input_value input_messages request instruction queries model_input
        问题 提问 用户问题 用户输入 输入 查询 問題 質問""",
    "response": """answer output outputs actual_output output_text output_value output_messages completion prediction
        predict predictions generated_answer generated_response generated_text generation model_answer model_output
        model_response actual_answer actual_response assistant_response agent_response bot_response llm_output
        llm_response reply responses 回答 答案 回复 模型回答 模型回复 模型输出 输出 回覆""",
    "context": """contexts retrieved_context retrieved_contexts retrieval_context 上下文 参考资料 检索内容 检索结果
        背景资料""",
    "ground_truth": """ground_truths reference references reference_answer reference_output expected expected_output
        expected_answer expected_response ideal ideal_answer correct_answer gold_answer golden_answer
        ground_truth_answer reference_outputs golden_answers gold_answers
        标准答案 参考答案 正确答案 期望答案 预期答案 期望输出 標準答案 參考答案""",
    "messages": """conversation conversations turns chat dialog dialogue transcript trajectory
        对话 消息 對話""",
    "system_prompt": "system system_message system_instruction system_instructions 系统提示 系统提示词",
    "scripted_turns": "",
    "history": "chat_history conversation_history message_history 对话历史 历史对话",
    "tool_calls": "tools_called function_calls output_tools actual_tool_calls actions 工具调用",
    "tool_definitions": "tools functions available_tools tool_schemas 工具定义",
    "expected_tool_calls": "expected_tools reference_tool_calls expected_actions expected_calls expected_tool_use",
    "retrieved_documents": "",
    "retrieval_ground_truth": "",
    "conversation_id": "session_id thread_id dialogue_id dialog_id chat_id 会话id 对话id",
    "image_url": "image images image_urls image_path 图片 图像",
    "audio_data": "audio audios audio_url audio_path 音频",
}
# Taken only when no column has a name from above.
_LAST_RESORTS = {
    "context": "documents knowledge reference_contexts 文档 背景",
    "response": "output_items task_output",
    "messages": "body params",
    "ground_truth": "answers target targets expected_facts gold truth",
}
# What was retrieved outranks a plain `context`, which in DeepEval is what should have been retrieved.
RETRIEVED = frozenset({"retrievalcontext", "retrievedcontext", "retrievedcontexts"})

# Columns that only group others, as in {"item": {"query": ...}} or "inputs.query".
GROUPS = frozenset(
    {"item", "sample", "data", "inputs", "outputs", "expectations", "conversation", "attributes", "vars"}
    | {"datasourceitem", "request", "referenceoutputs"}
)
# Groups as well, but only beside an `input` that is an object. Otherwise they hold a structured answer.
_EXPECTED = frozenset({"expected", "expectedoutput", "reference", "referenceoutput"})
EXAMPLE_GROUPS = _EXPECTED | {"input", "output"}
EXPECTED_GROUPS = _EXPECTED | {"expectations", "referenceoutputs"}

FIELDS = (*_ALIASES, "media", "pending")


@lru_cache(maxsize=16_384)
def normal(name: str) -> str:
    """A name without its case, spacing and punctuation.

    >>> normal(" Ground-Truth "), normal("groundTruth")
    ('groundtruth', 'groundtruth')
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


OWN_NAME, ALIAS, LAST_RESORT = 1, 3, 5
# Each known name's field and rank. The lowest rank wins, and a tie is a question for the user.
MEANINGS: dict[str, tuple[str, int]] = {
    **{
        normal(name): (field, LAST_RESORT) for field, names in _LAST_RESORTS.items() for name in names.split()
    },
    **{normal(name): (field, ALIAS) for field, names in _ALIASES.items() for name in names.split()},
    **{normal(field): (field, OWN_NAME) for field in _ALIASES},
}


def field_of(name: str) -> str | None:
    """The field that a column of this name may hold."""
    return MEANINGS.get(normal(name), (None,))[0]


def is_text_field(name: str) -> bool:
    """Whether a column of this name holds text, even if that text is a number."""
    return field_of(name.rpartition(".")[2]) in TEXT_FIELDS
