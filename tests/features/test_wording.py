import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from fewlabel.features import wording
from fewlabel.features.wording import Vocabulary, Wording

WORDS = ["Card", "card", "late", "?", "почта", "账单", "😡", "no1", "no2", "a,b"]


def plain_words(text):
    words = ["^", *re.findall(r"[a-zа-я0-9]+|\S", text.lower())]
    return [*words, *map(" ".join, zip(words, words[1:], strict=False))]  # noqa: RUF007


def plain_letters(text):
    text = "^" + re.sub(r"\d", "0", text.lower())
    return [text[start : start + size] for size in (3, 4, 5) for start in range(len(text) - size + 1)]


@pytest.mark.parametrize(("letters", "split"), [(False, plain_words), (True, plain_letters)])
def test_terms_are_tfidf_by_its_plain_definition(letters, split, monkeypatch):
    monkeypatch.setattr(wording, "_CHARACTERS_AT_ONCE", 200)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(WORDS, rng.integers(1, 9))) for _ in range(60)]
    plain = TfidfVectorizer(analyzer=split, min_df=2, sublinear_tf=True).fit_transform(texts)
    terms = Vocabulary.of(texts, letters=letters).terms(texts)
    np.testing.assert_allclose((terms @ terms.T).toarray(), (plain @ plain.T).toarray(), atol=1e-5)


@given(st.lists(st.text(max_size=6), min_size=1, max_size=5))
def test_any_rows_terms_do_not_depend_on_the_other_rows(cells):
    texts = np.array(cells, dtype=object)[:, None]
    fitted = Wording.of(["text"], texts)
    together = fitted.terms(texts).toarray()
    assert together.shape == (len(cells), fitted.views[-1].stop) and np.isfinite(together).all()
    np.testing.assert_allclose(fitted.terms(texts[-1:]).toarray(), together[-1:], atol=1e-6)


@pytest.mark.parametrize("known", [[], ["late card", "late card fee", "почта fee"]])
def test_few_terms_are_searched_for_and_found_where_the_table_has_them(known, monkeypatch):
    vocabulary, texts = Vocabulary.of(known, letters=True), ["late fee", "", "账单 card zzz"]
    searched = vocabulary.terms(texts)
    monkeypatch.setattr(wording, "_FEW_TERMS", 0)
    assert np.array_equal(searched.toarray(), vocabulary.terms(texts).toarray())
