"""The service's remedies as flags."""

import json
import re
import shlex
from collections.abc import Iterable
from typing import Any

from theta.errors import Document, ThetaError, ThetaWarning
from theta.shell import options
from theta.text import printable

FLAGS = options.READING | options.JOB | options.PREDICTION | options.LEVEL
MAX_CHOICES = 8
# Messages quote users' text, which is never reworded.
QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)"""
ROUTES = {"GET /v1/models": "`theta models`"}


def advice(message: ThetaError | ThetaWarning) -> str:
    return printable(f"{reworded(message.detail, message.remedies)} ({message.code})")


def reworded(detail: str, remedies: Iterable[Document]) -> str:
    clauses = ROUTES | {r["phrase"]: _clause(r) for r in remedies if r["option"] in FLAGS}
    phrases = "|".join(map(re.escape, sorted(clauses, key=len, reverse=True)))

    def reword(found: re.Match[str]) -> str:
        words = clauses.get(found[0], found[0])
        opens = not found.start() or detail.endswith(". ", 0, found.start())
        return words[0].upper() + words[1:] if opens else words

    return re.sub(rf"(?<!\w)(?:{phrases})(?![\w/])|{QUOTED}", reword, detail)


def _clause(remedy: Document) -> str:
    option: str = remedy["option"]
    action, values = remedy["action"], remedy["values"]
    flag = "--" + option.replace("_", "-")
    if action == "mention":
        return flag
    if action == "remove":
        return "add --own-threshold" if option == "threshold" else f"leave {flag} out"
    if action in ("raise", "lower"):
        return f"{action} {flag}" + "".join(f" to {value}" for value in values)
    if option == "features":
        return f"name one in {flag}"
    verb = "you can add" if action == "consider" else "add"
    return f"{verb} {' or '.join(_choices(flag, remedy)[:MAX_CHOICES]) or flag}"


def _choices(flag: str, remedy: Document) -> list[str]:
    """Each as it would be typed into a shell."""
    kind, values = FLAGS[remedy["option"]][0], remedy["values"]
    if kind is bool:
        return [flag if value else f"--no-{flag[2:]}" for value in values]
    if kind is options.mapping:
        column = remedy["column"]
        values = [_spelt(f"{column}:{value}", {column: value}, kind) for value in values]
    elif kind is options.names and values:
        values = [_spelt(",".join(values), list(values), kind)]
    texts = ("tab" if value == "\t" else str(value) for value in values)
    return [f"{flag} {shlex.quote(text)}" for text in texts]


def _spelt(short: str, meant: Any, parse: Any) -> str:
    """JSON, where the short form would be read as something else."""
    return short if type(meant)(parse(short)) == meant else json.dumps(meant, ensure_ascii=False)
