"""Any server that speaks OpenAI's Chat Completions: Ollama, llama.cpp, vLLM, or OpenAI's own."""

from lib.model import answers
from lib.model.call import Call, answer_tokens, tokens
from lib.model.server import Json, Server, cut_short, locate

_NO_THINKING: Json = {
    "reasoning_effort": "none",  # Ollama and OpenAI
    "chat_template_kwargs": {"enable_thinking": False},  # llama.cpp and vLLM
}


def complete(call: Call) -> str:
    server, limit = _server(call), answer_tokens(call.config)
    # Local servers hold the model to the schema without showing it, and its descriptions would be lost.
    explained = call.instructions + call.schema_in_words
    fits = tokens(explained + call.text) + limit <= call.config.context_tokens
    body = {
        **({"model": call.model} if call.model else {}),
        "messages": [
            {"role": "system", "content": explained if fits else call.instructions},
            {"role": "user", "content": call.text},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": call.schema},
        },
        "max_tokens": limit,
        **({} if call.config.thinking else _NO_THINKING),
    }
    instead: dict[str, Json] = {
        "max_tokens": {"max_completion_tokens": limit},  # OpenAI's reasoning models; Ollama knows only the older name
        "response_format": {"response_format": {"type": "json_object"}},
        **{field: {} for field in _NO_THINKING},
    }
    reply = server.post(call, {"Authorization": f"Bearer {server.key}"} if server.key else {}, body, instead)
    match reply.get("choices"):
        case [{"finish_reason": "length"}, *_]:
            raise cut_short(call)
        case [{"finish_reason": "content_filter"}, *_] | [{"message": {"refusal": str(), "content": None}}, *_]:
            raise answers.invalid("was a refusal")
        case [{"message": {"content": str() | None as content}}, *_]:
            return content or ""
    raise server.strange_reply()


def account(call: Call) -> str:
    return _server(call).account(call.model)


def _server(call: Call) -> Server:
    return locate(call, "OPENAI", "https://api.openai.com/v1", "/chat/completions")
