"""Any server that speaks OpenAI's Chat Completions."""

import os

import httpx

from lib.model.call import Call, ModelFailure


def complete(call: Call) -> str:
    body = {
        "model": call.model,
        "messages": [{"role": "system", "content": call.instructions}, {"role": "user", "content": call.text}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": call.schema},
        },
    }
    headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("OPENAI_API_KEY")) else {}
    try:
        response = httpx.post(f"{call.base_url}/chat/completions", json=body, headers=headers, timeout=call.timeout)
    except httpx.HTTPError as error:
        raise ModelFailure("failed", f"The model server did not answer: {error}.") from None
    if response.is_error:
        message = f"The model server answered {response.status_code}."
        raise ModelFailure(
            "login" if response.status_code == 401 else "quota" if response.status_code == 429 else "failed", message
        )
    return str(response.json()["choices"][0]["message"]["content"])
