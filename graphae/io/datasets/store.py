"""The folder that holds named data sets, and downloads into it."""

import os
from pathlib import Path

import pooch

from graphae.messages import InputError, note


def data_folder() -> Path:
    return Path(os.environ.get("GRAPHAE_DATA") or pooch.os_cache("graphae")).expanduser()


def fetch(folder: Path, base_url: str, checksums: dict[str, str | None]) -> None:
    """Download those of the files that are not in the folder, which is not written to otherwise."""
    absent = [name for name in checksums if not (folder / name).exists()]
    if absent:
        note(f"Downloading from {base_url} to {folder}")
    pooch.get_logger().setLevel("WARNING")
    for name in absent:
        try:
            pooch.retrieve(base_url + name, checksums[name], fname=name, path=folder)
        except (OSError, ValueError) as error:
            cause = f"{name} has the wrong checksum" if "hash" in str(error) else type(error).__name__
            raise InputError(
                f"the download failed ({cause}); get {', '.join(absent)} from {base_url} "
                f"and put them in {folder}, or point GRAPHAE_DATA at a folder that has them"
            ) from error
