#!/usr/bin/env python3
"""A scriptable stand-in for the Anthropic Messages, OpenAI Responses and Gemini APIs (stdlib only).

    mock_model.py [--port N] [--port-file F] [--script script.json] [--log requests.jsonl]

Claude Code: ANTHROPIC_BASE_URL=http://127.0.0.1:PORT
Codex:       a model provider with base_url=http://127.0.0.1:PORT/v1
Gemini CLI:  GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:PORT

The script is re-read on every request and maps a trigger to a list of replies:

    {"fix the bug": [[{"text": "Looking."}, {"tool": "Bash", "input": {"command": "ls"}}],
                     [{"text": "Done."}]],
     "over quota":  [{"status": 429, "body": {"error": {"type": "usage_limit_reached"}}}]}

The server keeps no state. It finds the newest user message containing a trigger, counts the
model turns after it, and sends the reply at that index ("ok" once the list is used up; an
error reply at the end of the list repeats). A reply is a list of blocks:

    {"text": s}   {"thinking": s}   {"sleep": seconds}
    {"tool": name, "input": {...}}  function call ("namespace" is optional, Responses only)
    {"tool": name, "input": "..."}  free-form call (Responses only, e.g. apply_patch)
    {"item": {...}}                 a raw output item (Responses only)

or an error: {"status": 500, "body": {...}, "headers": {...}}, or, for Responses,
{"failed": {"code": ..., "message": ...}} (HTTP 200 followed by response.failed).

A Responses request that carries a JSON schema and matches no trigger gets the smallest
instance of that schema, with "mock answer" for every string.
"""

import argparse
import json
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOG_LOCK = threading.Lock()
INPUT_TOKENS = 100
"""The size that Anthropic's and Gemini's answers report. A client does not compact a small conversation."""


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def text_of(message):
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(b.get("text", "") for b in content if isinstance(b, dict))


def from_model(item):
    return item.get("role") == "assistant" or item.get("type") in ("function_call", "custom_tool_call", "reasoning")


def instance_of(schema, root=None):
    root = root or schema
    if "$ref" in schema:
        target = root
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        return instance_of(target, root)
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema:
        return None if {"type": "null"} in schema["anyOf"] else instance_of(schema["anyOf"][0], root)
    kind = schema.get("type", "object")
    if isinstance(kind, list):
        kind = "null" if "null" in kind else kind[0]
    if kind == "object":
        return {name: instance_of(part, root) for name, part in schema.get("properties", {}).items()}
    if kind == "array":
        return [instance_of(schema["items"], root)] * schema.get("minItems", 0)
    return {"string": "mock answer", "integer": 1, "number": 1, "boolean": False, "null": None}[kind]


def pick_reply(script, items, default="ok"):
    for i in range(len(items) - 1, -1, -1):
        if items[i].get("role") != "user":
            continue
        text = text_of(items[i])
        hits = [t for t in script if t in text]
        if not hits:
            continue
        replies = script[max(hits, key=text.rfind)]
        turn = sum(from_model(items[j]) and not from_model(items[j - 1]) for j in range(i + 1, len(items)))
        if turn < len(replies):
            return replies[turn]
        if replies and isinstance(replies[-1], dict):
            return replies[-1]
        break
    return [{"text": default}]


def anthropic_events(reply, model):
    yield {
        "type": "message_start",
        "message": {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1},
        },
    }
    index = 0
    for block in reply:
        if "sleep" in block:
            time.sleep(block["sleep"])
            continue
        if "tool" in block:
            start = {"type": "tool_use", "id": new_id("toolu_"), "name": block["tool"], "input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        elif "thinking" in block:
            start = {"type": "thinking", "thinking": "", "signature": ""}
            deltas = [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": "bW9jaw=="},
            ]
        else:
            start = {"type": "text", "text": ""}
            deltas = [{"type": "text_delta", "text": block["text"]}]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
        index += 1
    stop = "tool_use" if any("tool" in b for b in reply) else "end_turn"
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": stop, "stop_sequence": None},
        "usage": {"output_tokens": 20},
    }
    yield {"type": "message_stop"}


def responses_events(reply):
    response_id = new_id("resp_")
    yield {"type": "response.created", "response": {"id": response_id}}
    if isinstance(reply, dict):
        yield {"type": "response.failed", "response": {"id": response_id, "error": reply["failed"]}}
        return
    for block in reply:
        if "sleep" in block:
            time.sleep(block["sleep"])
            continue
        if "item" in block:
            item = block["item"]
        elif "tool" in block:
            item = {"call_id": new_id("call_"), "name": block["tool"]}
            if "namespace" in block:
                item["namespace"] = block["namespace"]
            if isinstance(block["input"], str):
                item.update(type="custom_tool_call", id=new_id("ctc_"), input=block["input"])
            else:
                item.update(type="function_call", id=new_id("fc_"), arguments=json.dumps(block["input"]))
        elif "thinking" in block:
            item = {
                "type": "reasoning",
                "id": new_id("rs_"),
                "encrypted_content": "bW9jaw==",
                "summary": [{"type": "summary_text", "text": block["thinking"]}],
            }
        else:
            item = {
                "type": "message",
                "role": "assistant",
                "id": new_id("msg_"),
                "content": [{"type": "output_text", "text": block["text"]}],
            }
        yield {"type": "response.output_item.done", "item": item}
    yield {
        "type": "response.completed",
        "response": {"id": response_id, "usage": {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}},
    }


def gemini_answer(script, contents):
    items = [
        {"role": one.get("role", "user").replace("model", "assistant"), "content": one["parts"]} for one in contents
    ]
    parts = [
        {"functionCall": {"name": block["tool"], "args": block["input"]}}
        if "tool" in block
        else {"text": block.get("text") or block["thinking"], "thought": "thinking" in block}
        for block in pick_reply(script, items)
    ]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": INPUT_TOKENS}}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def record(self, body):
        if not self.server.log:
            return
        secret = ("authorization", "x-api-key")
        headers = {k.lower(): "<set>" if k.lower() in secret else v for k, v in self.headers.items()}
        entry = {"time": time.time(), "method": self.command, "path": self.path, "headers": headers, "body": body}
        with LOG_LOCK, open(self.server.log, "a", encoding="utf-8") as f:
            f.write(json.dumps(entry) + "\n")

    def send_json(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self.send_response(status)
        for key, value in {"content-type": "application/json", "content-length": len(data), **(headers or {})}.items():
            self.send_header(key, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.record(None)
        self.send_json(404, {"error": {"message": "not found"}})

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        try:
            body = json.loads(raw)
        except ValueError:
            self.record({"unparsed_bytes": len(raw)})
            return self.send_json(400, {"error": {"message": "body is not plain JSON"}})
        self.record(body)
        path = self.path.split("?")[0]
        if path.endswith("/count_tokens"):
            return self.send_json(200, {"input_tokens": 100})
        if not path.endswith(("/messages", "/responses", "enerateContent")):
            return self.send_json(404, {"error": {"message": "not found"}})
        script = {}
        if self.server.script:
            with open(self.server.script, encoding="utf-8") as f:
                script = json.load(f)
        if path.endswith(":generateContent"):
            return self.send_json(200, gemini_answer(script, body["contents"]))
        if path.endswith(":streamGenerateContent"):
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            return self.wfile.write(f"data: {json.dumps(gemini_answer(script, body['contents']))}\n\n".encode())
        schema = ((body.get("text") or {}).get("format") or {}).get("schema")
        default = json.dumps(instance_of(schema)) if schema else "ok"
        reply = pick_reply(script, body.get("messages") or body.get("input") or [], default)
        if isinstance(reply, dict) and "status" in reply:
            return self.send_json(reply["status"], reply.get("body", {}), reply.get("headers"))
        events = anthropic_events(reply, body.get("model")) if path.endswith("/messages") else responses_events(reply)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        try:
            for event in events:
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        except (BrokenPipeError, ConnectionResetError):
            pass


def make_server(port=0, script=None, log=None):
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    server.script, server.log = script, log
    return server


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--port-file", help="written once the server is listening")
    parser.add_argument("--script")
    parser.add_argument("--log")
    args = parser.parse_args()
    server = make_server(args.port, args.script, args.log)
    if args.port_file:
        with open(args.port_file, "w") as f:
            f.write(str(server.server_address[1]))
    server.serve_forever()


if __name__ == "__main__":
    main()
