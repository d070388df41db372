"""The folder that holds named data sets, and downloads into it."""

import os
from collections.abc import Mapping
from pathlib import Path

import pooch

from graphae.messages import InputError, note


def data_folder() -> Path:
    return Path(os.environ.get("GRAPHAE_DATA") or pooch.os_cache("graphae")).expanduser()


def published(place: str, base_url: str, start: str = "") -> Path:
    """This folder of the data folder, with the files that `published.sha256` lists in it and that so start."""
    lines = map(str.split, Path(__file__).with_name("published.sha256").read_text().splitlines())
    files = {path.removeprefix(f"{place}/"): digest for digest, path in lines if path.startswith(f"{place}/{start}")}
    fetch(data_folder() / place, base_url, files)
    return data_folder() / place


def fetch(folder: Path, base_url: str, checksums: Mapping[str, str | None]) -> None:
    """Download those of the files that are not in the folder, which is not written to otherwise."""
    absent = [name for name in checksums if not (folder / name).exists()]
    if absent:
        note(f"Downloading from {base_url} to {folder}")
    pooch.get_logger().setLevel("WARNING")
    for name in absent:
        try:
            pooch.retrieve(base_url + name, checksums[name], fname=Path(name).name, path=(folder / name).parent)
        except (OSError, ValueError) as error:
            cause = f"{name} has the wrong checksum" if "hash" in str(error) else type(error).__name__
            raise InputError(
                f"the download failed ({cause}); get {', '.join(absent)} from {base_url} "
                f"and put them in {folder}, or point GRAPHAE_DATA at a folder that has them"
            ) from error


def not_published(path: Path, error: Exception) -> InputError:
    reason = str(error).partition("\n")[0][:80]
    return InputError(f"{path} is not the published file ({reason}); delete it to download it")
