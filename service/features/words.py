"""Cuts text in any script into words."""

import re
import unicodedata

# Thai, Lao, Myanmar, Khmer, kana and Chinese characters are written without spaces.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")

# Words that say nothing of a topic: English, then the commonest of five other languages.
STOP_WORDS = frozenset(
    """
    about above after again against all almost also am among an and another any are as at back be
    because been before being between both but by can could did do does down during each even ever
    few first for from further get had has have he her here him his how however if in into is it its
    just last less ll made many may me might more most much must my never next no nor not now of off
    on once one only or other our out over own per re said same say says she should since so some
    still such than that the their them then there these they this those three through to too two
    under until up upon us ve very via was we were what when where which while who whom whose why
    will with within without would yet you your
    au aux avec ce dans de des du elle en est et il la le les mais ne nous par pas pour que qui se
    son sont sur un une auch auf aus bei das dem den der die ein eine einen es für im ist mit nach
    nicht sich sie sind und von wird zu al como con del el las lo los más para pero por su una che
    da della di gli le nel non sono ao com do dos em na não os um uma
    """.split()  # noqa: SIM905
)


class _Letters(dict[int, int]):
    """For `str.translate`: keeps letters, their marks and digits, and blanks the rest."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_LETTERS = _Letters()


def words_in(text: str) -> list[str]:
    """In a script without spaces, each pair of neighbouring characters stands in for a word."""
    if not text.isascii():
        text = UNSPACED.sub(_pairs, unicodedata.normalize("NFKC", text))
    return text.casefold().translate(_LETTERS).split()


def tells_of_a_topic(word: str) -> bool:
    return word not in STOP_WORDS and not word.isdigit() and not (word.isascii() and len(word) == 1)


def _pairs(found: re.Match[str]) -> str:
    run = found[0]
    return " " + " ".join(run[at : at + 2] for at in range(max(len(run) - 1, 1))) + " "
