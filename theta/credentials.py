"""Where the service is, and the key for it."""

import os
from ipaddress import ip_address
from pathlib import Path

from httpx2 import URL, InvalidURL

from theta.errors import ThetaError

DEFAULT_URL = "http://127.0.0.1:8000"


def find_url(given: str | None) -> URL:
    text = given or os.environ.get("THETA_URL") or DEFAULT_URL
    refusal = ThetaError("invalid_url", f"{text!r} is not a URL such as {DEFAULT_URL}.")
    try:
        url = URL(text.strip().rstrip("/"))
    except InvalidURL:
        raise refusal from None
    if url.scheme not in ("http", "https") or not url.host or url.query or url.fragment:
        raise refusal
    return url


def is_local(url: URL) -> bool:
    try:
        return ip_address(url.host).is_loopback
    except ValueError:
        return url.host == "localhost"


def find_key(given: str | None, url: URL) -> str:
    key = (given or os.environ.get("THETA_API_KEY") or _key_on_disk(url)).strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ThetaError("invalid_key", "A key is one line of ASCII, and this one is not.")
    return key


def _key_on_disk(url: URL) -> str:
    if not is_local(url):
        reason = "The key in the data directory is only for a service on this machine."
        raise ThetaError("no_key", f"Set THETA_API_KEY to a key for {url.host}. {reason}")
    file = Path(os.environ.get("THETA_DATA_DIR") or "theta-data").expanduser() / "admin.key"
    try:
        return file.read_text(errors="replace")
    except OSError as error:
        remedy = "Set THETA_API_KEY, or THETA_DATA_DIR to the data directory of `theta serve`."
        detail = f"There is no key: {file} cannot be read ({error.strerror}). {remedy}"
        raise ThetaError("no_key", detail) from None
