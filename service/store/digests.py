"""A backup's checksums for the files that carry none of their own, as `sha256sum -c` reads them."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

FILE = "SHA256SUMS"


def of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(directory: Path, names: Iterable[str]) -> None:
    (directory / FILE).write_text("".join(f"{of(directory / name)}  {name}\n" for name in names))


def read(directory: Path) -> dict[str, str]:
    """Empty for a backup by release 0.1.0, which wrote none."""
    if not (directory / FILE).exists():
        return {}
    lines = (directory / FILE).read_text("ascii", "replace").split("\n")
    return {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
