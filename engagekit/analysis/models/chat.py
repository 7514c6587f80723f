"""A client for any OpenAI-compatible chat endpoint, with a cache, retries and a time-out."""

import hashlib
import json
import os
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
            asked_s = 0.0
            try:
                response = self._client.post(self._url, json=request | wanted)
            except httpx.RequestError as error:
                problem = "it timed out" if isinstance(error, httpx.TimeoutException) else str(error)
            else:
                if response.is_success:
                    return response
                status = response.status_code
                problem = f"status {status}, {' '.join(response.text.split())[:300]}"
                # Some models refuse a temperature or a schema, and name it. The rest still works.
                if status in (400, 422) and (named := {key for key in wanted if key in response.text}):
                    self._refused |= named
                    continue
                if status < 500 and status not in (408, 429):
                    raise EndpointError(
                        f"{self._shown} refused the request: {problem}. Check --llm-url, --llm-model, "
                        f"the key in {KEY_VARIABLE}, and the server's context size."
                    )
                asked = response.headers.get("retry-after", "")
                asked_s = min(float(asked), _LONGEST_WAIT_S) if asked.isdecimal() else 0.0
            if not waits_s:
                raise EndpointError(
                    f"{self._shown} failed {len(_WAITS_S) + 1} times: {problem}. Check that the server runs, "
                    "or raise --llm-timeout. Replies so far are kept, so the same command carries on."
                )
            self._sleep(max(waits_s.pop(0), asked_s))

    def _text_of(self, response: httpx.Response) -> str:
        try:
            return str(response.json()["choices"][0]["message"].get("content") or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise EndpointError(
                f"{self._shown} did not answer as an OpenAI-compatible server does. Check --llm-url."
            ) from None
