"""Models from Hugging Face by name, or from a folder. Once a model is cached, no network is asked."""

import logging
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from focused.base.errors import FocusedError


@dataclass(frozen=True, slots=True)
class Source:
    """The files of a model that are needed."""

    name: str  # on the hub, or of a folder
    files: Sequence[str]
    weights: Sequence[str] = ()  # and the first of these that it has
    optional: Sequence[str] = ()
    revision: str | None = None


def cached(source: Source) -> Path | None:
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


def fetch(source: Source) -> Path:
    """Return the model's folder, after downloading it behind a progress bar if need be."""
    if folder := cached(source):
        return folder
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import EntryNotFoundError

    def download(file: str) -> Path:
        return Path(hf_hub_download(source.name, file, revision=source.revision))

    def download_if_there(file: str) -> Path | None:
        with suppress(EntryNotFoundError):
            return download(file)
        return None

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        with _users_authorities():
            first = hf_hub_url(source.name, source.files[0], revision=source.revision)
            get_hf_file_metadata(first, timeout=10)  # fails at once, where a download tries on and on
            for file in source.optional:  # first, since the others show that the model is whole
                download_if_there(file)
            paths = list(map(download, source.files))
            if source.weights and not any(map(download_if_there, source.weights)):
                raise FileNotFoundError(f"it has no {' or '.join(source.weights)}")
    except Exception as error:  # the hub's client, its HTTP library and the disk each raise their own kinds
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".") or type(error).__name__
        raise FocusedError(f"{source.name} is no folder, and cannot be fetched from Hugging Face ({cause}).") from None
    return paths[0].parent


@contextmanager
def _users_authorities() -> Iterator[None]:
    """The hub's client knows SSL_CERT_FILE alone, and REQUESTS_CA_BUNDLE outranks that in the rest of a crawl."""
    usual = os.environ.get("SSL_CERT_FILE")
    if bundle := os.environ.get("REQUESTS_CA_BUNDLE"):
        os.environ["SSL_CERT_FILE"] = bundle
    try:
        yield
    finally:
        os.environ.pop("SSL_CERT_FILE", None)
        if usual is not None:
            os.environ["SSL_CERT_FILE"] = usual
