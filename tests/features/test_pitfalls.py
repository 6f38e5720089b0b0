"""Faults that users of similar tools report, tried on the whole loop."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

from fewlabel import Encoder, Labeler

X, y = make_blobs(300, 6, centers=4, cluster_std=4, random_state=0)


def asked(rows, truth=y, rounds=4, **options):
    labeler, questions = Labeler(rows, max_error=None, **options), []
    for _ in range(rounds):
        batch = labeler.ask(5)
        labeler.tell(batch, truth[batch])
        questions += batch.tolist()
    return labeler, questions


@pytest.mark.parametrize(
    "form",
    [
        lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1] // 2),
        lambda X: pd.DataFrame(X * 1e15, columns=list("abcdef")),
        lambda X: pd.DataFrame(X).assign(empty=np.nan, same="x"),
        sparse.csr_matrix,
        lambda X: X * 1e30,
        lambda X: X * 1e-30,
        lambda X: X + 1e9,
    ],
)
def test_the_same_numbers_in_another_form_lead_to_the_same_choices(form):
    assert asked(form(X))[1] == asked(X)[1]


def test_ids_in_a_file_sorted_by_class_are_not_features():
    order = np.argsort(y, kind="stable")
    frame = pd.DataFrame(X[order]).assign(number=np.arange(300), code=[f"A-{row}" for row in range(300)])
    assert asked(frame, y[order])[1] == asked(X[order], y[order])[1]


@pytest.mark.parametrize("form", [np.asarray, lambda X: pd.DataFrame(X * 10.0 ** np.arange(6))])
def test_empty_rows_are_never_confident(form):
    holed = X.copy()
    holed[:10] = np.nan
    result = asked(form(holed))[0].result()
    assert np.isfinite(result.confidence).all()
    assert (result.confidence[:10][result.source[:10] != "person"] <= 0.5).all()


def test_blank_text_is_never_confident():
    texts = ["", "  ", None] * 4 + [f"{topic} {number}" for topic in ("late card", "wrong fee") for number in range(30)]
    truth = np.array([0] * 42 + [1] * 30)
    result = asked(texts, truth, encoder=Encoder(text_model="tfidf"))[0].result()
    guessed = result.source != "person"
    assert result.confidence[:12][guessed[:12]].max() <= 0.5 < np.median(result.confidence[12:][guessed[12:]])


def test_many_identical_rows_do_not_fill_a_batch():
    copies = np.vstack([np.repeat(X[:3], 200, axis=0), X[3:60]])
    labeler = Labeler(pd.DataFrame(copies))
    assert len(np.unique(copies[labeler.ask(10)], axis=0)) == 10


def test_a_cluster_that_no_answer_reaches_is_asked_about():
    far = np.vstack([X, X[:40] / 4 + 200])
    labeler = Labeler(pd.DataFrame(far), [*y[:60], *[None] * 280], max_error=None)
    assert labeler.result().confidence[300:].max() < 0.7
    assert (labeler.ask(10) >= 300).any()
