"""Settings, read once from THETA_* environment variables. docs/configuration.md lists them."""

import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from service.errors import SetupError

LOG_LEVELS = ("debug", "info", "warning", "error")
SHORTEST_KEY = 24
# The settings that need the `cluster` extra, and the module of it that each needs.
CLUSTER_MODULES = {"storage_url": "s3fs", "dask_address": "distributed"}
CGROUP_LIMITS = ("memory.max", "memory/memory.limit_in_bytes")


def memory_available() -> int:
    """The machine's memory, or its container's limit if that is lower."""
    files = (Path("/sys/fs/cgroup", name) for name in CGROUP_LIMITS)
    limits = [file.read_text().strip() for file in files if file.exists()]
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([machine, *(int(limit) for limit in limits if limit != "max")])


@dataclass(frozen=True)
class Settings:
    data_dir: Path = field(default_factory=lambda: Path("theta-data").absolute())
    database_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    max_upload_bytes: int = 10 * 2**30
    fit_memory_bytes: int = field(default_factory=lambda: memory_available() // 4)
    storage_url: str | None = None
    dask_address: str | None = None
    max_queued_jobs: int = 10_000
    max_job_seconds: float = 24 * 3600
    lease_seconds: float = 15
    stall_seconds: int = 30
    web_processes: int = min(os.cpu_count() or 1, 4)
    cors_origins: tuple[str, ...] = ()
    log_level: str = "info"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Settings:
        texts = {each.name: environment.get(f"THETA_{each.name.upper()}") for each in fields(cls)}
        return cls(**{name: _parse(name, text) for name, text in texts.items() if text})


def _parse(name: str, text: str) -> Any:
    if name in CLUSTER_MODULES and not find_spec(CLUSTER_MODULES[name]):
        remedy = "In a checkout of Theta, run: pip install '.[cluster]'"
        raise SetupError("no_extra", f"THETA_{name.upper()} needs the `cluster` extra. {remedy}")
    parse, expected = _PARSERS.get(name, (str, "text"))
    try:
        return parse(text)
    except ValueError:
        raise SetupError("bad_setting", f"THETA_{name.upper()} must be {expected}.") from None


def _checked(convert: Callable[[str], Any], holds: Callable[[Any], object]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if not holds(value := convert(text)):
            raise ValueError
        return value

    return parse


def _is_strong(key: str) -> bool:
    return len(key) >= SHORTEST_KEY and len(set(key)) >= 8 and all("!" <= c <= "~" for c in key)


def _origins(text: str) -> tuple[str, ...]:
    return tuple(origin.lower().removesuffix("/") for origin in text.replace(",", " ").split())


_ORIGIN = re.compile(r"https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?")
_COUNT = _checked(int, lambda count: count > 0), "a whole number above 0"
_SECONDS = _checked(float, lambda seconds: 0 < seconds < math.inf), "a number of seconds above 0"
_PARSERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "data_dir": (lambda text: Path(text).expanduser().absolute(), "a path"),
    "api_key": (
        _checked(str.strip, _is_strong),
        f"at least {SHORTEST_KEY} varied ASCII characters; `openssl rand -hex 24` makes such a key",
    ),
    "max_upload_bytes": _COUNT,
    "fit_memory_bytes": _COUNT,
    "storage_url": (
        _checked(str.strip, re.compile(r"s3://[\w.-]+(/[^?#]*)?").fullmatch),
        "like s3://bucket/prefix; the endpoint and credentials go in AWS_* variables",
    ),
    "dask_address": (
        _checked(str.strip, re.compile(r"(\w+://)?[^\s/@]+:\d{1,5}").fullmatch),
        "a scheduler's address, like tcp://scheduler:8786",
    ),
    "max_queued_jobs": _COUNT,
    "max_job_seconds": _SECONDS,
    "lease_seconds": _SECONDS,
    "stall_seconds": _COUNT,
    "web_processes": _COUNT,
    "cors_origins": (
        _checked(_origins, lambda origins: all(map(_ORIGIN.fullmatch, origins))),
        "origins between commas, like https://shop.example,http://localhost:3000",
    ),
    "log_level": (_checked(str.lower, LOG_LEVELS.__contains__), f"one of {', '.join(LOG_LEVELS)}"),
}
