"""Numbers as people type them in a form."""

import re

from service.errors import invalid_option

GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<gap>[,.'\s])\d{3}(?:(?P=gap)\d{3})*)"
    r"(?:(?!(?P=gap))[.,](?P<fraction>\d+))?"
)
DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")


def typed(text: str, whole: bool = False) -> str:
    """The API's spelling of a number, which may be known to be `whole`. Other text is only trimmed.

    "1,500" is in thousands, since nobody types a fraction's last zero. "1,234" could be either.
    """
    text = text.strip()
    number = text.replace("\N{MINUS SIGN}", "-")
    if not (parts := GROUPED.fullmatch(number)):
        if DECIMAL_COMMA.fullmatch(number):
            return number.replace(",", ".")
        return number if re.fullmatch(r"-[\d.eE+-]+", number) else text
    gap, joined = parts["gap"], parts["whole"].replace(parts["gap"], "")
    if parts["fraction"]:
        return f"{joined}.{parts['fraction']}"
    if number.count(gap) == 1 and not whole:
        if gap == ".":
            return number
        if gap == "," and not number.endswith("0"):
            either = f"{joined} or {number.replace(',', '.')}"
            raise invalid_option(f"“{text}” could mean {either}. Type the one that you mean.")
    return joined
