"""An option that a message speaks of, as data, so that each front end can word it its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

Value = str | bool | int | float
Action = Literal["set", "consider", "raise", "lower", "remove", "mention"]


@dataclass(frozen=True)
class Remedy:
    """What to do with an option."""

    phrase: Annotated[str, Meta(min_length=1, description="The words of the message that say it.")]
    option: Annotated[str, Meta(min_length=1, description="Its name in a request.")]
    values: Annotated[Sequence[Value], Meta(description="Those that are suggested, if any.")] = ()
    action: Annotated[Action, Meta(description="`consider` is a `set` that may not be needed.")] = (
        "set"
    )
    column: Annotated[str | None, Meta(description="For an option that is given by column.")] = None

    def __post_init__(self) -> None:
        # A list read back from JSON must compare like the tuple that was stored.
        object.__setattr__(self, "values", tuple(self.values))

    def __str__(self) -> str:
        return self.phrase


def query(option: str, *values: Value, words: str = "add {}", action: Action = "set") -> Remedy:
    """An option of an upload. In `words`, {} stands for such as ?header=true."""
    spelt = ",".join(str(value).lower() if type(value) is bool else str(value) for value in values)
    return Remedy(words.format(f"?{option}={spelt}"), option, values, action)


def retype(column: str, type: str, words: str = "add {}", action: Action = "set") -> Remedy:
    return Remedy(words.format(f"?types={column}:{type}"), "types", [type], action, column)


def setting(option: str, value: Value, verb: str = "set") -> Remedy:
    """An option of a job."""
    spelt = str(value).lower() if type(value) is bool else repr(value)
    return Remedy(f"{verb} {option} to {spelt}", option, [value])


def moving(action: Action, option: str, to: float | None = None, opens: bool = False) -> Remedy:
    """Such as "raise iterations". `opens` says that it starts a sentence."""
    phrase = f"{action.capitalize() if opens else action} {option}"
    if to is None:
        return Remedy(phrase, option, action=action)
    return Remedy(f"{phrase} to {to:g}", option, [float(f"{to:g}")], action)


def mention(option: str, words: str = "The option {}") -> Remedy:
    """An option that is at fault, where the message does not say what it should be."""
    return Remedy(words.format(option), option, action="mention")


class Message:
    """A `detail` that ends with what to do, and the same as `remedies`."""

    detail: str
    remedies: Sequence[Remedy]

    @property
    def remedy(self) -> Remedy | None:
        """The first thing to try, or else the option at fault."""
        return min(self.remedies, key=lambda each: each.action == "mention", default=None)

    @property
    def cause(self) -> str:
        """The sentences before the remedy's."""
        if self.remedy is None or self.remedy.action == "mention":
            return self.detail
        before = self.detail.rpartition(self.remedy.phrase)[0]
        return before[: before.rfind(". ") + 1] or self.detail
