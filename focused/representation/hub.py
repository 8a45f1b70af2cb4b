"""Models from Hugging Face by name, or from a folder. Once a model is cached, no network is asked."""

import logging
from collections.abc import Sequence
from pathlib import Path

from focused.base.errors import FocusedError
from focused.representation.encoder import FILES


def cached(name: str, files: Sequence[str] = FILES) -> Path | None:
    """Return the model's folder, if it is on this machine."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(name, file) for file in files]
    except ValueError:  # no name that the hub could have
        return None
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def fetch(name: str, files: Sequence[str] = FILES) -> Path:
    """Return the model's folder, after downloading it behind a progress bar if need be."""
    if folder := cached(name, files):
        return folder
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        get_hf_file_metadata(hf_hub_url(name, files[0]), timeout=10)  # fails at once, where a download tries on and on
        paths = [hf_hub_download(name, file) for file in files]
    except Exception as error:  # the hub's client, its HTTP library and the disk each raise their own kinds
        cause = str(error).strip().partition("\n")[0][:120].rstrip(".") or type(error).__name__
        raise FocusedError(f"{name} is no folder, and cannot be fetched from Hugging Face ({cause}).") from None
    return Path(paths[0]).parent
