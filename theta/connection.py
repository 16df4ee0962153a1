"""Requests to the service, with their retries."""

import json
import random
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from itertools import count
from typing import IO, Any
from urllib.parse import quote

import httpx2

from theta import credentials
from theta.errors import Document, ThetaError, UnreachableError
from theta.progress import Display

PASSING_STATUSES = (429, 502, 503, 504)
FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS, MAX_RETRY_AFTER_SECONDS = 0.25, 5, 60
CONNECT_SECONDS = 10


def route(*parts: str) -> str:
    """A path under /v1. No name can make it another route."""
    for part in parts:
        if part in ("", ".", "..") or "/" in part:
            raise ThetaError("not_found", f"Nothing can be named {part!r}.", {"status": 404})
    return "/v1/" + "/".join(quote(part, safe="@", errors="replace") for part in parts)


class Connection:
    def __init__(
        self, url: str | None, key: str | None, retries: int, timeout: float, display: Display
    ) -> None:
        self.url, self.retries, self.display = credentials.find_url(url), retries, display
        self.http = httpx2.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {credentials.find_key(key, self.url)}"},
            timeout=httpx2.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
            # With a transport of its own it ignores HTTP_PROXY, which must not see a local key.
            transport=httpx2.HTTPTransport() if credentials.is_local(self.url) else None,
        )

    def get(self, path: str, **query: Any) -> Document:
        return self.document("GET", path, query=query)

    def document(self, method: str, path: str, **request: Any) -> Document:
        response = self.send(method, path, **request)
        try:
            return dict(response.json())
        except TypeError, ValueError:
            raise self._error(response) from None

    def pages(self, path: str, **query: Any) -> Iterator[Document]:
        yield (page := self.get(path, **query))
        while page.get("next"):
            yield (page := self.get(path, **httpx2.URL(page["next"]).params))

    def items(self, path: str, **query: Any) -> Iterator[Document]:
        return (item for page in self.pages(path, **query) for item in page["items"])

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: object = None,
        file: tuple[str, IO[bytes]] | None = None,
        accept: str = "application/json",
        into: IO[bytes] | None = None,
        extra_retries: int = 0,
    ) -> httpx2.Response:
        """`file` is a name and its content. With `into`, the reply's body goes there."""
        headers = {"Accept": accept}
        if method == "POST":
            headers["Idempotency-Key"] = str(uuid.uuid4())
        if body is not None:
            headers["Content-Type"] = "application/json"
        given = (query or {}).items()
        request = self.http.build_request(
            method,
            path,
            params={name: _as_text(value) for name, value in given if value is not None},
            headers=headers,
            content=None if body is None else _as_json(body),
            files={"file": (file[0], self.display.counted(file[1]))} if file else None,
        )
        try:
            return self._persist(request, into, self.retries and self.retries + extra_retries)
        finally:
            if file or into:
                self.display.clear()

    def _persist(
        self, request: httpx2.Request, into: IO[bytes] | None, retries: int
    ) -> httpx2.Response:
        for attempt in count():
            pause = min(FIRST_PAUSE_SECONDS * 2 ** min(attempt, 16), MAX_PAUSE_SECONDS)
            try:
                response = self._exchange(request, into)
            except httpx2.RequestError as error:
                # The service is still at work on a request that timed out.
                if attempt >= retries or isinstance(error, httpx2.ReadTimeout):
                    raise self._unreachable(error) from None
            else:
                was_deleted = attempt and (request.method, response.status_code) == ("DELETE", 404)
                if response.is_success or was_deleted:
                    break
                if attempt >= retries or response.status_code not in PASSING_STATUSES:
                    raise self._error(response)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = min(int(asked), MAX_RETRY_AFTER_SECONDS)
            time.sleep(pause * random.uniform(1, 1.25))
        return response

    def _exchange(self, request: httpx2.Request, into: IO[bytes] | None) -> httpx2.Response:
        response = self.http.send(request, stream=True)
        try:
            if into is None or not response.is_success:
                response.read()
                return response
            into.seek(0)
            into.truncate()
            total = int(response.headers.get("Content-Length", 0)) or None
            for piece in response.iter_bytes():
                into.write(piece)
                self.display.moved("downloading", response.num_bytes_downloaded, total)
            into.seek(0)
            return response
        finally:
            response.close()

    def _unreachable(self, error: httpx2.RequestError) -> UnreachableError:
        where = self.url.copy_with(username=None, password=None)
        if isinstance(error, httpx2.ReadTimeout):
            return UnreachableError("timeout", f"{where} gave no answer within the timeout.")
        reason = str(error).rstrip(".") or type(error).__name__
        remedy = "Check that `theta serve` is running, and that THETA_URL names it."
        return UnreachableError("unreachable", f"No answer from {where}: {reason}. {remedy}")

    def _error(self, response: httpx2.Response) -> ThetaError:
        with suppress(KeyError, TypeError, ValueError):
            problem = response.json()
            return ThetaError(problem["code"], problem["detail"], problem)
        answer = f"{response.status_code} {response.reason_phrase}"
        if response.has_redirect_location:
            answer += f" to {response.headers['Location']}"
        detail = f"{self.url.host} answered {answer}, and not as Theta does. Check the URL."
        return ThetaError("unexpected_reply", detail, {"status": response.status_code})


def _as_text(value: object) -> str:
    value = _plain(value) if isinstance(value, date) else value
    return value if isinstance(value, str) else _as_json(value)


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except ValueError:
        detail = "JSON has no NaN or infinity. Write a missing value as None."
        raise ThetaError("invalid_json", detail) from None


def _plain(value: Any) -> object:
    """Options often come out of a frame, as in `features=frame.columns[:3]`."""
    if isinstance(value, date):
        return value.isoformat()
    for method in ("tolist", "to_list"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")
