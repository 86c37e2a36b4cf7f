"""What the HTTP back ends share: one POST under one deadline, and what its failures mean."""

import json
import os
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import httpx

from lib import http
from lib.model import truncation
from lib.model.call import Call, ContextOverflow, KeyNotSet, ModelFailure, answer_tokens, cause_of
from lib.model.client import json_object

Json = dict[str, Any]
_SHORT_WAIT_SECONDS = 10
_SHORT_WAITS = 2
_LONGEST_PAUSE_SECONDS = 24 * 3600


class Server(NamedTuple):
    url: httpx.URL
    key_variable: str
    is_vendor: bool
    """OpenAI's or Anthropic's own service, which refuses a prompt that is too long and never cuts it."""

    @property
    def key(self) -> str:
        return os.environ.get(self.key_variable, "").strip()

    @property
    def title(self) -> str:
        return f"The model server at {self.url.netloc.decode()}"

    def account(self, model: str) -> str:
        payer = f"with the key in {self.key_variable}" if self.key else "with no key"
        return f"{model or 'the model'} at {self.url.netloc.decode()}, {payer}"

    def post(self, call: Call, headers: Mapping[str, str], body: Json, instead: Mapping[str, Json]) -> Json:
        """Returns the server's reply to the whole prompt. Raises ContextOverflow if it read or wrote only a part.

        `instead` has, for each field that some servers refuse, the fields to send in its place.
        """
        reply = self._post(call, headers, body, instead)
        if not self.is_vendor and (
            size := truncation.context_size(body, reply, lambda probe: self._post(call, headers, probe, instead))
        ):
            raise ContextOverflow(self.title, size)
        return reply

    def _post(self, call: Call, headers: Mapping[str, str], body: Json, instead: Mapping[str, Json]) -> Json:
        give_up, waits, instead = call.timeout and time.monotonic() + call.timeout, 0, dict(instead)
        while (response := self._send(call, headers, body, give_up)).status_code != 200:
            status, said = response.status_code, _complaint(response)
            wait = http.retry_after(response.headers)
            refused = next((field for field in instead if field in body and field in said), None)
            if status in (400, 422) and refused and cause_of(said) == "failed":
                body = {field: value for field, value in body.items() if field != refused} | instead.pop(refused)
            elif wait is not None and wait <= min(_SHORT_WAIT_SECONDS, call.timeout or wait) and waits < _SHORT_WAITS:
                waits += 1
                time.sleep(wait)
            else:
                raise self._failure(call, status, said, wait)
        reply = json_object(response.text)
        if reply.get("error"):
            raise self._failure(call, 200, _complaint(response), None)
        return reply

    def strange_reply(self) -> ModelFailure:
        return ModelFailure("invalid", f"{self.title} sent no model's answer; check `backend` and `base_url`.")

    def _failure(self, call: Call, status: int, said: str, wait: float | None) -> ModelFailure:
        if status == 404 or 300 <= status < 400:
            detail = call.quotable(f"{status} {said}")
            return ModelFailure(
                "setup", f"{self.title} has no such model or path ({detail}); check `model` and `base_url`."
            )
        if status in (401, 403) and not self.key:
            return KeyNotSet(f"{self.title} wants a key, and {self.key_variable} is not set; set it.")
        failure = call.failure(self.title, f"{status} {said}", f"set {self.key_variable} to a valid key", status)
        failure.retry_after = wait and min(wait, _LONGEST_PAUSE_SECONDS)
        return failure

    def _send(self, call: Call, headers: Mapping[str, str], body: Json, give_up: float | None) -> httpx.Response:
        local = self.url.host in ("localhost", "127.0.0.1", "::1")  # never through a proxy
        seconds = give_up and max(0, give_up - time.monotonic())
        try:
            # Loading the certificates is slow, and plain HTTP has no use for them.
            with httpx.Client(timeout=call.timeout, trust_env=not local, verify=self.url.scheme == "https") as client:
                return http.within(seconds, lambda: client.post(self.url, json=body, headers=headers))
        except (httpx.HTTPError, TimeoutError) as error:
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                raise call.offline(self.title, str(error)) from None
            if isinstance(error, httpx.TimeoutException | TimeoutError):
                raise call.timed_out(self.title) from None
            message = f"{self.title} did not answer ({call.quotable(str(error))}); see its log, or check `base_url`."
            raise ModelFailure("failed", message) from None


def locate(call: Call, vendor: str, default: str, path: str) -> Server:
    """Works out the server's address and key.

    `vendor` begins the names of the variables that its own SDK reads. Addresses work with or without `/v1`.
    """
    base = (call.base_url or os.environ.get(f"{vendor}_BASE_URL") or default).strip()
    try:
        url = httpx.URL(base)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ModelFailure("setup", "`base_url` is not a web address; write it like http://localhost:11434/v1.")
    folder = url.path.rstrip("/").removesuffix(path) or "/v1"
    is_vendor = url.host == httpx.URL(default).host
    server = Server(url.copy_with(path=(folder + path).replace("/v1/v1/", "/v1/")), f"{vendor}_API_KEY", is_vendor)
    if not (server.key.isascii() and server.key.isprintable()):
        raise ModelFailure("login", f"{server.key_variable} holds characters that no key has; set it again.")
    if is_vendor and not server.key:
        raise KeyNotSet(f"{server.key_variable} is not set; set it, or set `base_url` to your own server.")
    return server


def cut_short(call: Call) -> ModelFailure:
    cure = "raise `output_tokens` (a third of `context_tokens` at most), or set `thinking = false`"
    return ModelFailure("invalid", f"The model's answer was cut off at {answer_tokens(call.config)} tokens; {cure}.")


def _complaint(response: httpx.Response) -> str:
    body = json_object(response.text)
    error = body.get("error") or body.get("message") or body.get("detail") or response.reason_phrase
    said = error.get("message", error) if isinstance(error, dict) else error
    return said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
