"""Exports match the spellings of a level that the service does, as far as each can."""

from functools import cache

from tests.export.tables import answer
from tests.fitting import exact

LEVELS = ["New York", "McLean", "Orléans", "AA", "aa", "two  gaps", "İzmir"]


@cache
def model():
    return exact({"x": LEVELS * 5, "y": [1, 2, 4, 8, 16, 32, 64] * 5}, task="regression")


def test_usual_spellings_match_everywhere(agrees):
    cells = [*LEVELS, "NEW YORK", " new york", "mclean ", "Orle\u0301ans", "two gaps", "Aa", "?"]
    agrees(model(), [{"x": cell} for cell in [*cells, "", " ", None]])


def test_sql_matches_any_case_and_spacing_but_keeps_codes_apart(agrees, form):
    cells = ["nEW yORK", "New   York", "\tnew\u00a0York\r\n", "mcLEAN  ", "oRLéans", "  AA", "aA"]
    rows = [{"x": cell} for cell in cells]
    assert answer(model(), rows).predictions.round().tolist() == [1, 1, 1, 2, 4, 8, 18]
    agrees(model(), rows[-1:] if form == "onnx" else rows)
