"""Fetching a model, from a stand-in for the hub on this computer."""

import hashlib
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

constants = pytest.importorskip("huggingface_hub.constants")

from engagekit.analysis.speech.hub import FILES, model_folder  # noqa: E402
from engagekit.core.errors import InputError  # noqa: E402
from engagekit.core.progress import no_progress  # noqa: E402

WHISPER = {**dict.fromkeys([*FILES, "run_me.py"], b"{}"), "config.json": b'{"model_type": "whisper"}'}
MODELS = {
    "lab/whisper": WHISPER,
    "lab/stalled": WHISPER,
    "lab/bert": {**WHISPER, "config.json": b'{"model_type": "bert"}'},
    "lab/pickled": {name: content for name, content in WHISPER.items() if name != "model.safetensors"},
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        model, _, rest = self.path[1:].partition("/resolve/")
        self.server.asked.append(name := rest.partition("/")[2])
        if model == "lab/stalled":
            self.server.released.wait()
        content = MODELS.get(model, {}).get(name, b"")
        self.send_response(200 if content and model != "lab/stalled" else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        with suppress(ConnectionError):
            self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.released = [], threading.Event()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        # Most Windows accounts may not make links, and Wine only claims to have made one.
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS", sys.platform == "win32")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.released.set()
        server.shutdown()


def test_only_data_is_downloaded_and_only_once(hub):
    folder = model_folder("lab/whisper", no_progress)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {
        name: WHISPER[name] for name in FILES
    }
    hub.asked.clear()

    assert model_folder("lab/whisper", no_progress) == model_folder(str(folder), no_progress) == folder
    assert hub.asked == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("lab/wisper", "neither a folder nor a public model"),
        ("lab/bert", "not a Whisper model"),
        ("lab/pickled", "has no model.safetensors"),
        ("/no/such/folder", "There is no folder"),
        (".", "lacks config.json"),
    ],
)
def test_a_wrong_model_is_explained(hub, model, message):
    with pytest.raises(InputError, match=message):
        model_folder(model, no_progress)


def test_without_a_network_it_says_how_to_bring_a_folder(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    with pytest.raises(InputError, match=r"Check the connection.*give that folder"):
        model_folder("lab/whisper", no_progress)


def test_a_stalled_download_can_be_cancelled(hub):
    def cancel(done, total, what):
        if hub.asked:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model_folder("lab/stalled", cancel)
