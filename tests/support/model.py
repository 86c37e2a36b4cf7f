"""A loopback model that answers every back end, and plays the agent's part for the real clients."""

import json
import threading
import time
from http.server import ThreadingHTTPServer
from typing import NamedTuple

from tests.support import mock_model


class Call(NamedTuple):
    """A request that carried a JSON schema: one of episodic's own."""

    text: str
    """The user's side of the prompt."""
    schema: dict
    body: dict

    def wants(self, key):
        return key in self.schema["properties"]


class Refuse(Exception):
    """Raise it from `Model.answer` to send an HTTP error."""

    def __init__(self, status, body=None, headers=None):
        self.reply = (status, body or {"error": {"message": "refused"}}, headers)


def _schema(body):
    tools = [tool for tool in body.get("tools") or [] if tool.get("name") in ("StructuredOutput", "answer")]
    return (
        ((body.get("text") or {}).get("format") or {}).get("schema")
        or ((body.get("response_format") or {}).get("json_schema") or {}).get("schema")
        or ((body.get("output_config") or {}).get("format") or {}).get("schema")
        or (tools and tools[0]["input_schema"])
    )


def _filled(schema, given):
    """`given`, with the smallest valid value wherever it leaves out a property."""
    if isinstance(given, dict) and "properties" in schema:
        return {
            name: _filled(part, given[name]) if name in given else mock_model.instance_of(part)
            for name, part in schema["properties"].items()
        }
    if isinstance(given, list) and "items" in schema:
        return [_filled(schema["items"], item) for item in given]
    return given


class _Handler(mock_model.Handler):
    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        model.requests.append(body)
        self.route = self.path.split("?")[0].rpartition("/")[2]
        if self.route == "count_tokens":
            return self.send_json(200, {"input_tokens": 100})
        items = body.get("messages") or body.get("input") or []
        schema = _schema(body)
        if not schema or any(mock_model.from_model(item) for item in items):
            return self.send_reply(body, mock_model.pick_reply(model.script, items))
        call = Call("\n".join(mock_model.text_of(i) for i in items if i.get("role") == "user"), schema, body)
        model.calls.append(call)
        try:
            answer = model.answer(call) if callable(model.answer) else model.answer
        except Refuse as refusal:
            return self.send_json(*refusal.reply)
        if isinstance(answer, str):
            return self.send_reply(body, [{"text": answer}])
        answer = _filled(schema, answer or {})
        tool = next((t["name"] for t in body.get("tools") or [] if t.get("input_schema") == schema), None)
        return self.send_reply(body, [{"tool": tool, "input": answer} if tool else {"text": json.dumps(answer)}])

    def send_reply(self, body, reply):
        if isinstance(reply, dict) and "status" in reply:
            return self.send_json(reply["status"], reply.get("body", {}), reply.get("headers"))
        if self.route == "completions":
            message = {"role": "assistant", "content": reply[0]["text"]}
            return self.send_json(200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
        if self.route == "messages" and not body.get("stream"):
            block = reply[0]
            content = {"type": "tool_use", "name": block["tool"], "input": block["input"]} if "tool" in block else None
            content = content or {"type": "text", "text": block["text"]}
            return self.send_json(200, {"type": "message", "content": [content], "stop_reason": "end_turn"})
        anthropic = self.route == "messages"
        events = mock_model.anthropic_events(reply, body["model"]) if anthropic else mock_model.responses_events(reply)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None


class Model:
    """Set `answer` to a dict, to raw text, or to a function of a Call. `script` is mock_model's, for agents' turns."""

    def __init__(self):
        self.answer, self.script, self.calls, self.requests = {}, {}, [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model, self._server.log = self, None
        self._server.handle_error = lambda *_: None  # a client that was stopped on purpose
        self.url = f"http://127.0.0.1:{self._server.server_address[1]}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def wait_until(condition, seconds=120):
    """Waits for something that a background process does. The limit is only there to end a broken test."""
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)
    return result
