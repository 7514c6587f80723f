"""The mock's error bodies are shaped like llama.cpp's, or like those of the provider named."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from engagekit.analysis.evaluation import evaluate
from engagekit.analysis.models import Options
from engagekit.analysis.models.chat import Chat, EndpointError
from engagekit.analysis.models.llm import read_verdict
from engagekit.core.errors import InputError
from tests.support.planted import planted_windows


def said(content):
    return 200, {"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": content}}]}


def failed(status, message):
    return status, {"error": {"message": message, "code": status}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["Authorization"]})
        if (reply := self.server.reply(request)) is None:
            self.rfile.read()  # say nothing until the client gives up
            return
        self.send_response(reply[0])
        self.send_header("Retry-After", "3")
        self.end_headers()
        self.wfile.write(json.dumps(reply[1]).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.requests, mock.url = [], f"http://127.0.0.1:{mock.server_port}/v1"
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        yield mock
        mock.shutdown()


def run(server, windows):
    return evaluate(windows, ["llm"], folds=2, options=Options(llm_url=server.url, llm_model="m"))


def test_an_agent_per_stream_then_three_fuse_and_a_rerun_costs_nothing(server):
    def reply(request):
        question = request["messages"][1]["content"]
        answer = 4 if "final rating" in question else 2
        return said(json.dumps({"answer": answer, "reason": f"reason {len(server.requests)}"}))

    server.reply, windows = reply, planted_windows(people=2, each=4)
    assert run(server, windows)["predictions"]["llm"] == [4] * 8
    assert len(server.requests) == windows.present.sum() + 3 * 8
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}
    assert not re.search(r"P\d", json.dumps(server.requests))

    server.requests.clear()
    assert run(server, windows)["predictions"]["llm"] == [4] * 8
    assert not server.requests


def test_examples_come_only_from_other_people(server):
    server.reply = lambda request: said("")
    windows = planted_windows(people=2, each=2, ratings=lambda person: 1 + 4 * person)
    for signal in windows.signals.values():
        signal.data[:2] += 700
    result = run(server, windows)
    for request in server.requests:
        _, _, *examples, window = request["messages"][1]["content"].splitlines()
        is_first_person = float(re.search(r"ch1_mean=([^,]+)", window)[1]) > 600
        assert all(example.startswith("Rating 5" if is_first_person else "Rating 1") for example in examples)
    assert json.dumps(server.requests).count("Rating") > len(server.requests) / 2
    assert (result["predictions"]["llm"], result["models"]["llm"]["guessed"]) == ([3] * 4, 4)


def test_the_majority_stands_when_no_judge_answers(server):
    server.reply = lambda request: said('{"answer": 5}' if "You judge" in str(request) else None)
    assert run(server, planted_windows(people=2, each=2))["predictions"]["llm"] == [5] * 4


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ('{\n   "answer": 1,\n   "reason": "Excellent!"\n}\n', 1),
        ('```json\n{"Answer": "4", "reason": "cut sho', 4),
        ("<think>answer: 1?</think> Answer: 2.", 2),
        ("1. The weather is sunny and warm.", None),
        ('{"answer": 12}', None),
        ('{"answer": 2.5}', None),
        ('{"answer": -1}', None),
    ],
)
def test_replies_are_read_or_set_aside(reply, answer):
    assert getattr(read_verdict(reply, 5), "answer", None) == answer


def test_passing_faults_are_retried_and_a_refused_setting_is_dropped(server, monkeypatch):
    monkeypatch.setenv("ENGAGEKIT_LLM_KEY", "ours")
    replies = iter([failed(503, "Loading model"), failed(400, "response_format type must be"), said("fine")])
    server.reply, waits = lambda request: next(replies), []
    with Chat(server.url, "m", 60, sleep=waits.append) as chat:
        assert chat.ask("system", "question", {}) == "fine"
    assert waits == [3]
    assert ["response_format" in request for request in server.requests] == [True, True, False]
    assert server.requests[0]["key"] == "Bearer ours"


@pytest.mark.parametrize(
    ("reply", "timeout_s", "retries", "message"),
    [
        (failed(401, "Invalid API Key"), 60, 0, "Invalid API Key.*ENGAGEKIT_LLM_KEY"),
        (failed(400, "request exceeds the available context size"), 60, 0, "context size"),
        ((200, "<html>"), 60, 0, "OpenAI-compatible"),
        (None, 0.05, 5, "timed out"),
    ],
)
def test_lasting_faults_are_explained(server, monkeypatch, reply, timeout_s, retries, message):
    monkeypatch.setenv("OPENAI_API_KEY", "for another provider")
    server.reply, waits = lambda request: reply, []
    with (
        Chat(server.url, "m", timeout_s, sleep=waits.append) as chat,
        pytest.raises(EndpointError, match=message),
    ):
        chat.ask("system", "question", {})
    assert len(waits) == retries
    assert not any(request["key"] for request in server.requests)


def gemini_limit(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    error = {"code": 429, "message": "You exceeded your current quota", "status": "RESOURCE_EXHAUSTED"}
    return 429, [{"error": error | {"details": [{"violations": [violation]}]}}]


def in_success(status, message):
    return 200, failed(status, message)[1]


USED_UP = {
    "openai": (429, {"error": {"message": "You exceeded your current quota", "code": "insufficient_quota"}}),
    "anthropic": (
        400,
        {"error": {"type": "invalid_request_error", "message": "Your credit balance is too low"}},
    ),
    "gemini": gemini_limit("Day"),
    "openrouter": failed(402, "Insufficient credits"),
    "openrouter, in a 200": in_success(402, "Insufficient credits"),
}
PASSING = {
    "gemini": gemini_limit("Minute"),
    "openrouter": in_success(429, "Rate limited"),
    "no code": (200, {"error": "The model crashed"}),
    "cut short": (200, {"choices": [{"finish_reason": "error", "message": {"content": '{"answer": 1'}}]}),
    "in a choice": (200, {"choices": [{"error": {"code": 502}, "message": {"content": '{"answer": 1'}}]}),
}


@pytest.mark.parametrize("reply", USED_UP.values(), ids=USED_UP)
def test_an_exhausted_quota_is_named_and_not_retried(server, reply):
    server.reply = lambda request: reply
    with Chat(server.url, "m", 60, sleep=pytest.fail) as chat, pytest.raises(EndpointError, match="used up"):
        chat.ask("system", "question", {})
    assert len(server.requests) == 1


@pytest.mark.parametrize("reply", PASSING.values(), ids=PASSING)
def test_a_passing_error_is_retried_whatever_its_http_status(server, reply):
    replies = iter([reply, said("fine")])
    server.reply = lambda request: next(replies)
    with Chat(server.url, "m", 60, sleep=lambda _: None) as chat:
        assert chat.ask("system", "question", {}) == "fine"


def test_a_lasting_error_in_a_200_is_quoted_and_the_address_is_not_blamed(server):
    server.reply = lambda request: in_success(502, "Provider is down")
    with Chat(server.url, "m", 60, sleep=lambda _: None) as chat, pytest.raises(EndpointError) as failure:
        chat.ask("system", "question", {})
    assert "Provider is down" in str(failure.value)
    assert "--llm-url" not in str(failure.value)


def test_there_is_no_default_endpoint(planted):
    with pytest.raises(InputError, match="no default"):
        evaluate(planted, ["llm"])


@pytest.mark.parametrize("question", ["", "The question was “How focused were you?”"])
def test_the_ratings_mean_what_was_asked_and_nothing_else(server, question):
    server.reply, windows = lambda request: said(""), planted_windows(people=2, each=2)
    windows.provenance = {"question": question}
    run(server, windows)
    [system] = {request["messages"][0]["content"] for request in server.requests}
    assert question in system
    assert not re.search("effort|struggle|lecture", system)
