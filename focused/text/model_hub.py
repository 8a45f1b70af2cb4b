"""Models from Hugging Face by name, or from a folder. Once a model is cached, no network is asked."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import TypeVar

from focused.base.errors import FocusedError

ASK_FOR_TOKEN = "Set HF_TOKEN to a token that has access to it"

Model = TypeVar("Model")


@dataclass(frozen=True, slots=True)
class ModelSource:
    """The files of a model that are needed."""

    name: str  # on the hub, or of a folder
    files: Sequence[str]
    weights: Sequence[str] = ()  # and the first of these that it has
    optional: Sequence[str] = ()
    revision: str | None = None


def cached(source: ModelSource) -> Path | None:
    """Return the model's folder, if it is on this machine."""
    if (folder := Path(source.name).expanduser()).is_dir():
        return folder
    with warnings.catch_warnings(action="ignore"):  # in a notebook, its progress bar asks for widgets
        from huggingface_hub import try_to_load_from_cache

    def path_of(file: str) -> str | None:
        path = try_to_load_from_cache(source.name, file, revision=source.revision)
        return path if isinstance(path, str) else None

    with suppress(ValueError):  # no name that the hub could have
        if all(map(path_of, source.files)) and (not source.weights or any(map(path_of, source.weights))):
            return Path(str(path_of(source.files[0]))).parent
    return None


def fetch(source: ModelSource) -> Path:
    """Return the model's folder, after downloading it behind a progress bar if need be."""
    return cached(source) or _download(source, f"{source.name} is no folder, and cannot be fetched")


def load(source: ModelSource, read: Callable[[Path], Model]) -> Model:
    """Return what `read` makes of the model's folder. If that fails, damaged files of the cache are fetched again."""
    folder = fetch(source)
    try:
        return read(folder)
    except Exception as error:  # the file readers each raise their own kinds
        if isinstance(error, FocusedError) or Path(source.name).expanduser().is_dir():
            raise
        failure = f"{source.name} in {folder} cannot be read ({_first_line(error)}), and cannot be fetched again"
    return read(_download(source, failure, verify=True))


def cause_of(error: BaseException) -> str:
    """Return in a few words why a request to the hub failed, and what the user can do."""
    status = status_of(error)
    if status in (401, 403):
        return f"HTTP {status}: it is gated, private or misspelt. {ASK_FOR_TOKEN}"
    if status == 429 or status >= 500:
        return f"HTTP {status}: the hub is busy or failing for now. Try again later"
    return _first_line(error)


def status_of(error: BaseException | None) -> int:
    """Return the HTTP status behind an error of the hub's client, or 0 if there is none."""
    if error is None:
        return 0
    return getattr(getattr(error, "response", None), "status_code", 0) or status_of(error.__cause__)


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:120].rstrip(".") or type(error).__name__


def _download(source: ModelSource, failure: str, *, verify: bool = False) -> Path:
    """Return the model's folder, or raise FocusedError with a message that begins with `failure`.

    With `verify`, a cached file is replaced unless the hub names its SHA-256, as it does for the large ones.
    """
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, LocalEntryNotFoundError

    def etag_of(file: str) -> str | None:
        return get_hf_file_metadata(hf_hub_url(source.name, file, revision=source.revision), timeout=10).etag

    def download(file: str) -> Path:
        path = Path(hf_hub_download(source.name, file, revision=source.revision))
        if verify and _digest_of(path) != etag_of(file):
            hf_hub_download(source.name, file, revision=source.revision, force_download=True)
        return path

    def download_if_there(file: str) -> Path | None:
        try:
            return download(file)
        except LocalEntryNotFoundError:  # the hub gave no answer, so the file may well be there
            raise
        except EntryNotFoundError:
            return None

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        with _users_authorities(), _without_xet():
            with suppress(HfHubHTTPError):  # a hub that answers is worth the download's retries
                etag_of(source.files[0])  # with no connection this fails at once, where a download tries on and on
            for file in source.optional:  # first, since the others show that the model is whole
                download_if_there(file)
            paths = list(map(download, source.files))
            if source.weights and not any(map(download_if_there, source.weights)):
                raise FileNotFoundError(f"it has no {' or '.join(source.weights)}")
    except Exception as error:  # the hub's client, its HTTP library and the disk each raise their own kinds
        raise FocusedError(f"{failure} from Hugging Face ({cause_of(error)}).") from None
    return paths[0].parent


def _digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


@contextmanager
def _without_xet() -> Iterator[None]:
    """Download by plain HTTP, since the client's Xet protocol hangs behind many proxies."""
    from huggingface_hub import constants

    usual = constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_XET = True  # the variable of that name is read only on import
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_XET = usual


@contextmanager
def _users_authorities() -> Iterator[None]:
    """Have the hub's client, which knows only SSL_CERT_FILE, trust REQUESTS_CA_BUNDLE as the rest of a crawl does."""
    usual = os.environ.get("SSL_CERT_FILE")
    if bundle := os.environ.get("REQUESTS_CA_BUNDLE"):
        os.environ["SSL_CERT_FILE"] = bundle
    try:
        yield
    finally:
        os.environ.pop("SSL_CERT_FILE", None)
        if usual is not None:
            os.environ["SSL_CERT_FILE"] = usual
