import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from service.evaluation.summary import summary
from service.evaluation.terminal import summary_table
from service.features.terms.words import count_words, words_in
from tests.fitting import articles, ask, exact, fit, warned


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't STOP—ever_again, 42!", ["don", "t", "stop", "ever", "again", "42"]),
        ("Straße Cafe\u0301 ＡＢＣ", ["strasse", "café", "abc"]),
        ("Привет, мир", ["привет", "мир"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("东京大学、wifi好", ["东京", "京大", "大学", "wifi", "好"]),
    ],
)
def test_words_are_found_in_any_script(text, words):
    counts, found = count_words([text, "", f" {text} {text}"])
    assert found == words
    assert counts.toarray().tolist() == [[1] * len(words), [0] * len(words), [2] * len(words)]


def test_text_is_scikit_learns_sublinear_tf_idf():
    table = articles(300)
    x = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(table.story)
    peer = LogisticRegression(alpha=0.5, solver="newton-cg", tol=1e-12).fit(x, table.y)
    found = ask(exact(table, l2=0.5), table).probabilities
    np.testing.assert_allclose(found, peer.predict_proba(x), atol=1e-7)


def test_text_mixes_with_other_columns_and_names_its_telling_words():
    table = articles(400).assign(size=np.arange(400) % 7, code=[f"K{i}" for i in range(400)])
    table["y"] = 2 * table["size"] + 10 * table.story.str.contains("goal")
    model = fit(table)
    assert warned(model, "identifier") == {"code"}
    assert model.metrics["validation"]["r2"] > 0.85

    found = ask(model, [{"story": "the goal of nobody-knows", "size": 3}], explain=True).to_json()
    assert found["words"][0][0]["word"] == "goal"
    assert found["baseline"] == pytest.approx(table.y.mean())
    assert found["baseline"] + sum(found["contributions"][0].values()) == pytest.approx(
        found["predictions"][0]
    )
    assert summary(model)["words"][1]["words"][0] == "goal"
    assert len(summary(model)["terms"]) == 22
    assert "story for high: goal" in summary_table(model)


def test_an_empty_or_unknown_text_counts_as_the_average_one():
    found = ask(exact(articles(90), l2=0.1), [{"story": None}, {"story": "zzz qqq"}], explain=True)
    assert np.abs(found.explanation.values).max() < 1e-12
    assert found.probabilities[0].tolist() == found.probabilities[1].tolist()
    assert [(w.code, w.rows) for w in found.warnings] == [("missing_value", [0])]


def test_a_word_counts_across_columns_unless_they_disagree():
    stories, others = articles(300).story, articles(300, seed=1).story[::-1].to_numpy()
    model = fit({"title": stories, "body": stories.str[:40], "y": articles(300).y})
    assert "title+body:goal" in model.terms
    balance = stories.str.contains("goal") * 1.0 - pd.Series(others).str.contains("goal")
    model = fit({"pros": stories, "cons": others, "y": balance})
    rows = [{"pros": "goal match", "cons": "bank"}, {"pros": "bank", "cons": "goal match"}]
    assert np.sign(ask(model, rows).predictions).tolist() == [1, -1]


def test_each_emoji_is_a_word_however_it_is_drawn():
    assert words_in("Great👍👍 ❤\ufe0f, 5$") == ["great", "👍", "👍", "❤", "5"]
