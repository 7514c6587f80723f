"""Finding a Whisper model: in a folder, in Hugging Face's cache, or else by downloading it once."""

import json
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError, LocalEntryNotFoundError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]
from tqdm import tqdm

from engagekit.core.errors import InputError
from engagekit.core.progress import Progress

FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
"""Data only. The weights come last, so that a wrong name costs no long download."""
_NAMES = "Give a name on Hugging Face such as openai/whisper-base, or a folder that holds such a model."


def model_folder(model: str, progress: Progress) -> Path:
    """The network is used only for a name that is not a folder and has not been downloaded before."""
    if (folder := Path(model)).is_dir():
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise InputError(f"{folder} lacks {', '.join(missing)}. {_NAMES}")
        _require_whisper(model, folder)
        return folder
    try:
        validate_repo_id(model)
    except HFValidationError:
        raise InputError(f"There is no folder {model}. {_NAMES}") from None
    cached = try_to_load_from_cache(model, FILES[0])
    folder = (Path(cached) if isinstance(cached, str) else _download(model, FILES[0], progress)).parent
    _require_whisper(model, folder)
    for name in FILES:
        if not (folder / name).is_file():
            _download(model, name, progress, revision=folder.name)  # the folder is named after its commit
    return folder


def _require_whisper(model: str, folder: Path) -> None:
    with suppress(ValueError, AttributeError):
        if json.loads((folder / "config.json").read_bytes()).get("model_type") == "whisper":
            return
    raise InputError(f"{model} is not a Whisper model. {_NAMES}")


def _download(model: str, name: str, progress: Progress, revision: str | None = None) -> Path:
    """On a thread of its own, so that cancelling does not wait for a connection that has stalled."""
    result: Future[str] = Future()
    abandoned = threading.Event()
    done_bytes, total_bytes = 0.0, 0.0

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, total: float | None = None, initial: float = 0, **__: Any) -> None:
            nonlocal done_bytes, total_bytes
            super().__init__(total=total, disable=True)
            done_bytes, total_bytes = initial, total or 0

        def update(self, n: float = 1) -> None:
            nonlocal done_bytes
            done_bytes += n
            if abandoned.is_set():
                raise InterruptedError

    def fetch() -> None:
        try:
            # This fails at once without a network, where the download would go on trying for half a minute.
            get_hf_file_metadata(hf_hub_url(model, name, revision=revision))
            result.set_result(hf_hub_download(model, name, revision=revision, tqdm_class=Bar))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=fetch, name="engagekit download", daemon=True).start()
    try:
        while not wait([result], 0.1).done:
            size = f" ({total_bytes / 1e6:.0f} MB)" if total_bytes > 1e7 else ""
            progress(done_bytes if size else 0, total_bytes or 1, f"Downloading {model}{size}")
    finally:
        abandoned.set()
    if error := result.exception():
        raise _explained(model, name, error) from error
    return Path(result.result())


def _explained(model: str, name: str, error: BaseException) -> InputError:
    """The client has an error for every way in which a connection can fail, and they share no base class."""
    cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) else error
    refused = getattr(getattr(cause, "response", None), "status_code", None) in {401, 403, 404}
    if refused and name == FILES[0]:
        return InputError(f"{model} is neither a folder nor a public model on Hugging Face. {_NAMES}")
    if refused:
        return InputError(f"{model} has no {name}, so it cannot be used. {_NAMES}")
    return InputError(
        f"{model} could not be downloaded ({type(cause or error).__name__}). Check the connection and the "
        f"free disk space. Or save {', '.join(FILES)} from https://huggingface.co/{model} in a folder on "
        "another computer, copy it here, and give that folder as the model."
    )
