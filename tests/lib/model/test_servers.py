import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import pytest

from lib import model as models
from tests.support.model import Refuse


@pytest.fixture(params=["openai", "anthropic"])
def backend(request, machine, model):
    machine.configure(backend=request.param, base_url=f"{model.url}/v1/", model="small")
    return request.param


def refuse_first(model, *refusals):
    waiting = list(refusals)

    def answer(_):
        if waiting:
            raise waiting.pop(0)
        return {"title": "Rounding"}

    model.answer = answer


def test_a_small_models_limits_and_no_thinking_are_passed_on(user, machine, model, backend):
    machine.configure(context_tokens=3000, thinking=False, base_url=model.url)
    assert user.ask() == "Rounding"
    body = model.calls[0].body
    assert (body["model"], body["max_tokens"]) == ("small", 1000)
    if backend == "openai":
        assert (body["reasoning_effort"], body["chat_template_kwargs"]) == ("none", {"enable_thinking": False})
    else:
        assert body["thinking"] == {"type": "disabled"}
        assert model.calls[0].schema["properties"]["title"] == {"type": "string", "description": "(maxLength 200)"}


@pytest.mark.parametrize(
    ("status", "said", "cause"),
    [
        (401, "no", "login"),
        (429, "slow down", "quota"),
        (400, "Your credit balance is too low", "quota"),
        (400, "max_tokens is too large for the maximum context length", "too-long"),
        (404, "model not found", "setup"),
        (503, "Loading model", "offline"),
        (502, "dial tcp: connection refused", "offline"),
        (529, "Overloaded", "failed"),
        (200, "upstream broke", "failed"),
        (422, "bad input: We mended the cart's rounding error.", "failed"),
    ],
)
def test_each_refusal_has_its_cause_and_never_quotes_the_prompt(user, model, backend, status, said, cause):
    refuse_first(model, Refuse(status, {"error": {"message": said}}))
    failure = user.failure()
    assert failure.cause == cause and "mended" not in str(failure)


def test_a_cut_off_answer_names_the_setting(user, model, backend):
    refuse_first(model, Refuse(200, {"stop_reason": "max_tokens", "choices": [{"finish_reason": "length"}]}))
    assert "`output_tokens`" in str(user.failure())


def test_a_short_retry_after_is_waited_for_and_a_long_one_pauses(user, model, backend):
    refuse_first(model, Refuse(429, headers={"Retry-After": "0"}))
    assert (user.ask(), user.calls) == ("Rounding", 1)
    refuse_first(model, Refuse(429, headers={"Retry-After": "7200"}))
    assert user.failure().retry_after == 7200
    assert 7000 < user.failure().retry_after <= 7200


def test_fields_that_a_server_refuses_are_renamed_or_left_out(user, machine, model):
    machine.use_model(model)
    machine.configure(thinking=False)
    complaints = ("Unsupported parameter: 'max_tokens'", "Unknown parameter: 'chat_template_kwargs'")
    refuse_first(model, *(Refuse(400, {"error": {"message": said}}) for said in complaints))
    assert user.ask() == "Rounding"
    assert model.calls[-1].body["max_completion_tokens"] == 8000
    assert not {"max_tokens", "chat_template_kwargs"} & set(model.calls[-1].body)


def test_the_key_is_sent_and_a_trickle_does_not_outlast_the_deadline(user, machine, backend):
    seen = []

    class Trickle(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append((self.path, self.headers["authorization"] or self.headers["x-api-key"]))
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while self.wfile.write(b" "):
                    time.sleep(0.05)

    with HTTPServer(("127.0.0.1", 0), Trickle) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        machine.configure(base_url=f"http://127.0.0.1:{server.server_port}/v1", session_codex_timeout_seconds=1)
        machine.env[f"{backend.upper()}_API_KEY"] = "made-up\n"
        assert user.failure().cause == "timeout"
    assert seen == [("/v1/chat/completions", "Bearer made-up") if backend == "openai" else ("/v1/messages", "made-up")]


def test_a_server_that_is_not_running_costs_no_call(user, machine, backend):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        machine.configure(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert user.failure().cause == "offline"
    assert user.calls == 0


def test_the_account_says_what_is_missing_without_asking_anyone(user, machine, backend):
    machine.configure(base_url="")
    assert f"{backend.upper()}_API_KEY is not set" in user.get(models.account)
    machine.configure(base_url="localhost:11434")
    assert "not a web address" in user.get(models.account)


def test_a_timer_without_the_key_neither_alerts_nor_holds_back_a_worker_that_has_it(user, machine, model, backend):
    refuse_first(model, Refuse(401))
    machine.env["EPISODIC_TIMER"] = "1"
    assert user.failure().retry_after == 1
    assert not list(machine.places.state.glob("alert-*"))
    assert user.ask() == "Rounding"


def test_a_mac_that_denies_the_local_network_names_the_permission(user, monkeypatch, backend):
    def denied(*_, **__):
        raise httpx.ConnectError("[Errno 65] No route to host")

    monkeypatch.setattr(httpx.Client, "post", denied)
    monkeypatch.setattr("lib.model.call.sys", SimpleNamespace(platform="darwin"))
    assert "Local Network" in str(user.failure())
