"""A client for any OpenAI-compatible chat endpoint, with a cache, retries and a time-out."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable
from typing import Any

import httpx

from engagekit.core.errors import EngagekitError, InputError
from engagekit.core.folder import REPLIES, cache_folder
from engagekit.core.scratch import staged

KEY_VARIABLE = "ENGAGEKIT_LLM_KEY"
"""A name of our own, so that a key meant for one provider is never sent to another."""
_WAITS_S = (1.0, 2.0, 4.0, 8.0, 16.0)
_LONGEST_WAIT_S = 60.0
_MOST_TOKENS = 2048
"""Far more than an answer needs, because reasoning models count their thinking too."""
_THIS_COMPUTER = {"localhost", "127.0.0.1", "::1"}
_PAYMENT_REQUIRED, _TOO_MANY, _BAD_GATEWAY = 402, 429, 502
# OpenAI's code and Anthropic's words. Not "exceeded your current quota": Gemini says that of a rate limit.
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")
_DAILY_LIMIT = re.compile(r"per[ -]?day", re.IGNORECASE)


class EndpointError(EngagekitError, ConnectionError):
    """The endpoint refused a request, or kept failing."""


def completions_url(base: str) -> httpx.URL:
    try:
        url = httpx.URL(base.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(
            "The model llm needs --llm-url, the address of an OpenAI-compatible server, such as "
            "http://127.0.0.1:8080/v1. Participants' features are sent there, so there is no default."
        )
    return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")


def _error_within(response: httpx.Response) -> tuple[int, str] | None:
    """The status and text of an error inside a success. A gateway has sent its 200 before the model fails."""
    try:
        body = response.json()
    except ValueError:
        return None
    if isinstance(body, list) and body:  # Gemini wraps its errors in a list
        body = body[0]
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    if not (error := body.get("error") or choice.get("error")):
        return (_BAD_GATEWAY, "the model failed") if choice.get("finish_reason") == "error" else None
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch("[45][0-9]{2}", code) else _BAD_GATEWAY, json.dumps(error)


def _is_out_of_quota(status: int, text: str) -> bool:
    """Whether waiting a minute cannot help, unlike with a rate limit that has the same status."""
    is_daily = status == _TOO_MANY and _DAILY_LIMIT.search(text)
    return bool(status == _PAYMENT_REQUIRED or is_daily or _NO_CREDIT.search(text))


class Chat:
    """Use it in a ``with`` block."""

    def __init__(
        self, base_url: str, model: str, timeout_s: float, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        self._url, self._model, self._sleep = completions_url(base_url), model, sleep
        self._shown = self._url.copy_with(userinfo=b"", query=None)
        self._refused: set[str] = set()
        key = os.environ.get(KEY_VARIABLE, "").strip()
        self._client = httpx.Client(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=timeout_s,
            trust_env=self._url.host not in _THIS_COMPUTER,  # no proxy may carry local requests away
        )

    def __enter__(self) -> "Chat":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def ask(self, system: str, question: str, schema: dict[str, Any]) -> str:
        """The reply's text, which may be empty. A question asked before is answered from the cache."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        request = {"model": self._model, "messages": messages}
        name = hashlib.sha256(json.dumps([str(self._url), request]).encode()).hexdigest()
        path = cache_folder(REPLIES) / f"{name}.txt"
        if path.exists():
            return path.read_text(encoding="utf-8")
        preferences = {
            "temperature": 0,
            "max_completion_tokens": _MOST_TOKENS,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "rating", "strict": True, "schema": schema},
            },
        }
        if text := self._text_of(self._post(request, preferences)):
            with staged(path) as written:
                written.write_text(text, encoding="utf-8", errors="replace")
        return text

    def _post(self, request: dict[str, Any], preferences: dict[str, Any]) -> httpx.Response:
        waits_s = list(_WAITS_S)
        while True:
            wanted = {key: value for key, value in preferences.items() if key not in self._refused}
            asked_s, advice = 0.0, "Check that the server runs, or raise --llm-timeout."
            try:
                response = self._client.post(self._url, json=request | wanted)
            except httpx.RequestError as error:
                problem = "it timed out" if isinstance(error, httpx.TimeoutException) else str(error)
            else:
                status, text = response.status_code, response.text
                if response.is_success:
                    if (within := _error_within(response)) is None:
                        return response
                    status, text = within
                problem = f"status {status}, {' '.join(text.split())[:300]}"
                if _is_out_of_quota(status, text):
                    raise EndpointError(
                        f"The credit or quota at {self._shown} is used up: {problem}. Add credit, or wait "
                        "until the quota is renewed. Replies so far are kept, so the same command carries on."
                    )
                # Some models refuse a temperature or a schema, and name it. The rest still works.
                if status in (400, 422) and (named := {key for key in wanted if key in text}):
                    self._refused |= named
                    continue
                if status < 500 and status not in (408, _TOO_MANY):
                    raise EndpointError(
                        f"{self._shown} refused the request: {problem}. Check --llm-url, --llm-model, "
                        f"the key in {KEY_VARIABLE}, and the server's context size."
                    )
                advice = "The server was reached, so try later, or choose another --llm-model."
                asked = response.headers.get("retry-after", "")
                asked_s = min(float(asked), _LONGEST_WAIT_S) if asked.isdecimal() else 0.0
            if not waits_s:
                raise EndpointError(
                    f"{self._shown} failed {len(_WAITS_S) + 1} times: {problem}. {advice} "
                    "Replies so far are kept, so the same command carries on."
                )
            self._sleep(max(waits_s.pop(0), asked_s))

    def _text_of(self, response: httpx.Response) -> str:
        try:
            return str(response.json()["choices"][0]["message"].get("content") or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EndpointError(
                f"{self._shown} did not answer as an OpenAI-compatible server does. Check --llm-url."
            ) from None
