import pytest

from service.table import ColumnSpec
from tests.table.tables import load, to_predict


@pytest.mark.parametrize("mark", [";", "|", "\t"])
def test_punctuation_in_a_column_of_text_is_no_separator(mark):
    cells = ["we won", f"one{mark} two", "they lost", f"three{mark} four", "a draw"]
    assert load("\n".join(["post", *cells, ""])).columns == {"post": cells}


def test_the_one_wanted_column_is_never_split():
    assert to_predict("g\na;b\nc;d\n", [ColumnSpec("g", "category")])[0] == {"g": ["a;b", "c;d"]}


def test_spaces_separate_a_table_with_words_among_its_numbers():
    assert load("x g y\n1.5 a 2\n3 b 4\n").columns == {"x": [1.5, 3], "g": ["a", "b"], "y": [2, 4]}
    assert load("date of birth\n12 Jan 2020\n").types == ["date"]
    assert load("plane type\nBoeing 747\n").columns == {"plane type": ["Boeing 747"]}


def test_spaces_may_follow_a_closing_quote():
    table = load('"g" , "y" \n"say ""hi"" , go" , 1\n"a\n""b"" , c" , 2\n')
    assert table.columns == {"g": ['say "hi" , go', 'a\n"b" , c'], "y": [1, 2]}


def test_a_title_and_a_footnote_do_not_hide_the_separator():
    assert load("Sales\nx;y\n1;2\n3;4\nSource: us\n").columns == {"x": [1, 3], "y": [2, 4]}
