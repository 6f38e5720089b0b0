"""A saved model gives what its job gives, for each method and each kind of rows."""

import enum
import pickle
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits, make_blobs
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from fewlabel import Encoder, FewlabelError, Labeler, load_model, open_job
from fewlabel.methods.registry import METHOD_NAMES
from fewlabel.saved.threshold import lowest_safe_level

OWN = [
    make_pipeline(StandardScaler(), LogisticRegression()),
    RidgeClassifier(),
    LinearSVC(),
    DecisionTreeClassifier(min_samples_leaf=3),
    ExtraTreesClassifier(10),
    KNeighborsClassifier(3),
]


def blobs(count, classes=3, spread=3.0):
    X, y = make_blobs(count + 200, 6, centers=classes, cluster_std=spread, random_state=0)
    return X[:count], y[:count], X[count:], y[count:]


def partly(truth, count):
    return [*truth[:count], *[None] * (len(truth) - count)]


@pytest.fixture
def saved(tmp_path):
    def save(labeler, **options):
        labeler.save_model(tmp_path / "model.fewlabel")
        return load_model(tmp_path / "model.fewlabel", **options)

    return save


def check_same(model, labeler, new, *embeddings, tolerance=1e-5):
    labels, confidence = model.predict_with_confidence(new, *embeddings)
    expected = labeler.predict_with_confidence(new, *embeddings)
    assert model.stand_in_agreement is None and labels.tolist() == expected[0].tolist()
    np.testing.assert_allclose(confidence, expected[1], atol=tolerance)
    chances = model.predict_proba(new, *embeddings)
    assert model.classes_[chances.argmax(axis=1)].tolist() == labels.tolist()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances.max(axis=1), confidence.clip(min=1 / len(model.classes_)), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("method", [*METHOD_NAMES, *OWN], ids=str)
def test_each_method_is_stored_as_it_is(saved, method, classes):
    X, y, new, _ = blobs(150, classes)
    labeler = Labeler(X, partly(y, 70), method=method, classes=[7, *range(classes)])
    model = saved(labeler)
    check_same(model, labeler, new)
    assert model.classes_.tolist() == [*range(classes), 7] and model.predict(new[:0]).shape == (0,)


@pytest.mark.parametrize("method", [name for name in METHOD_NAMES if name != "boosting"])
def test_sparse_rows(saved, method):
    X, y = load_digits(return_X_y=True)
    X = sparse.csr_matrix(X + (X > 0) * np.random.default_rng(0).random(X.shape))
    labeler = Labeler(X[:200], partly(y[:200], 80), method=method)
    check_same(saved(labeler), labeler, X[200:300], tolerance=1e-4)


@pytest.mark.parametrize("method", ["graph", "tcm", "bands", "svm"])
def test_a_job_with_one_answer(saved, method):
    X, _, new, _ = blobs(40)
    labeler = Labeler(X, partly(["only"] * 40, 1), method=method)
    assert set(saved(labeler).predict(new)) == {"only"}


@pytest.mark.parametrize("text_model", ["tfidf", None])
def test_a_table_with_every_kind_of_column(saved, tickets, text_model):
    (frame, truth), (new, new_truth) = tickets(200, 0), tickets(40, 1)
    frame.loc[:1, "message"] = new.loc[0, "message"] = "Где моя посылка, курьер опаздывает"
    labeler = Labeler(frame, partly(truth, 60), encoder=Encoder(text_model=text_model))
    model = saved(labeler)
    check_same(model, labeler, new, tolerance=2e-3)
    assert model.score(new, new_truth) > 0.9 and model.columns == ["amount", "plan", "day", "spot", "message"]
    for other_form in (new.to_dict("records"), pl.from_pandas(new), new.iloc[:, ::-1].assign(more=1)):
        assert model.predict(other_form).tolist() == model.predict(new).tolist()
    with pytest.raises(FewlabelError, match="lack the column 'plan'"):
        model.predict(new.drop(columns="plan"))
    assert any("category" in line for line in model.holds)


def test_large_matrices_lose_only_rounding(saved):
    X, y = make_blobs(1_000, 200, centers=5, cluster_std=25, random_state=0)
    labeler = Labeler(X[:800], partly(y[:800], 60))
    model = saved(labeler)
    (labels, confidence), expected = model.predict_with_confidence(X[800:]), labeler.predict_with_confidence(X[800:])
    # Rounding may swap two neighbors that are all but equally near.
    assert np.mean(labels == expected[0]) >= 0.99 and np.quantile(np.abs(confidence - expected[1]), 0.95) < 1e-3
    assert model.path.stat().st_size < 4 * X[:800].size


def test_own_embeddings(saved, tickets):
    frame, truth = tickets(100, 0)
    vectors = np.random.default_rng(0).normal(size=(100, 8))
    labeler = Labeler(frame, partly(truth, 40), encoder=Encoder(embeddings=vectors))
    check_same(saved(labeler), labeler, frame[50:], vectors[50:])


def test_rows_like_the_skipped_ones_are_unsure(saved):
    X, y, new, new_y = blobs(200, spread=1)
    labeler = Labeler(X, max_error=None)
    labeler.tell(range(90), [None if label == 2 else label for label in y[:90]])
    confidence = saved(labeler).predict_with_confidence(new)[1]
    assert confidence[new_y == 2].max() < 0.2 and np.median(confidence[new_y != 2]) > 0.9


@pytest.mark.parametrize("method", [GaussianNB(), KNeighborsClassifier(metric="cosine")], ids=str)
def test_another_classifier_gets_a_stand_in_with_its_true_agreement(saved, method, caplog):
    X, y, new, _ = blobs(1_000, spread=6)
    labeler = Labeler(X, partly(y, 100), method=method)
    model = saved(labeler)
    agreement = np.mean(model.predict(new) == labeler.predict(new))
    assert agreement > 0.9 and model.stand_in_agreement == pytest.approx(agreement, abs=0.05)
    assert "stand-in" in caplog.text and "stand-in" in " ".join(model.describe())


def test_what_needs_code_is_refused_and_nothing_is_written(tmp_path):
    class Doubling(Encoder):
        pass

    (X, y, _, _), path = blobs(40), tmp_path / "model.fewlabel"
    colors = list(enum.Enum("Color", "red green blue"))
    for labeler, message in [
        (Labeler(X, y, encoder=Doubling()), "your Doubling.*Pipeline"),
        (Labeler(X, [colors[label] for label in y]), "a Color. Name classes"),
        (Labeler(X), "no answers"),
        (Labeler.from_predictions(y), "no model"),
    ]:
        with pytest.raises(FewlabelError, match=message):
            labeler.save_model(path)
    assert not list(tmp_path.iterdir())


def test_classes_keep_their_types(saved):
    X, y, new, _ = blobs(60)
    names = np.array([3, "3", ("a", 1.5)], dtype=object)
    labeler = Labeler(X, list(names[y]))
    check_same(saved(labeler), labeler, new)


def test_it_ends_a_pipeline_and_is_never_refitted(tmp_path):
    X, y, new, new_y = blobs(100)
    model = open_job(tmp_path / "job", X, partly(y, 50)).save_model(tmp_path / "model")
    pipeline = make_pipeline(FunctionTransformer(np.negative), model)
    expected = model.predict(new).tolist()
    assert is_classifier(pipeline) and pipeline.predict(-new).tolist() == expected and "SavedModel" in repr(pipeline)
    assert clone(pipeline).fit(-new, new_y[::-1]).predict(-new).tolist() == expected
    assert pickle.loads(pickle.dumps(pipeline)).predict(-new).tolist() == expected
    for scoring in (None, "roc_auc_ovr"):
        assert cross_val_score(pipeline, -new, new_y, cv=2, scoring=scoring, error_score="raise").min() > 0.9


def test_a_text_model_is_found_again_and_another_is_refused(tmp_path, saved):
    from fewlabel.features.pretrained import ONNX_WEIGHTS, model_weights
    from fewlabel.features.sentences import DEFAULT_TEXT_MODEL

    folder = tmp_path / "here"
    shutil.copytree(model_weights(DEFAULT_TEXT_MODEL, ONNX_WEIGHTS, "")[0], folder)
    texts = ["my parcel has not come yet", "I was charged twice for this", "the courier is late again today"]
    labeler = Labeler(texts, ["late", "money", None], encoder=Encoder(text_model=str(folder), kinds={"text": "text"}))
    path = saved(labeler).path
    moved = folder.rename(tmp_path / "there")
    with pytest.raises(FewlabelError, match=r"not in the folder .*here.*--text-model"):
        load_model(path).predict(texts)
    assert load_model(path, text_model=moved).predict(texts).tolist() == ["late", "money", "late"]
    (moved / "1_Pooling").mkdir()
    (moved / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    with pytest.raises(FewlabelError, match="not the text model that the job learned with"):
        load_model(path, text_model=moved).predict(texts)
    with pytest.raises(FewlabelError, match="no pretrained image model"):
        load_model(path, image_model=moved)


def test_a_model_from_mid_audit_gives_no_guess_for_the_audits_rows(saved):
    X, y, new, _ = blobs(1_000, spread=1)
    labeler = Labeler(X, partly(y, 40))
    labeler.certify_now()
    rows, model = labeler.ask(5), saved(labeler)
    assert model.predict(X[rows]).tolist() == [None] * 5 and None not in model.predict(new)
    np.testing.assert_allclose(model.predict_proba(X[rows]), 1 / 3)


def test_new_rows_above_the_threshold_are_as_safe_as_certified_ones(saved):
    errors, shares = [], []
    for seed in range(4):
        X, y = make_blobs(6_000, 4, centers=np.eye(4) * 3.2, random_state=seed)
        labeler = Labeler(X[:2_000], budget=500, random_state=seed, method="logistic")
        result, model = labeler.run(y.__getitem__, 50), saved(labeler)
        assert model.certificate == result.certificate and model.estimates == result.estimates
        labels, confidence = model.predict_with_confidence(X[2_000:])
        sure = confidence >= model.threshold
        errors.append(np.mean(labels[sure] != y[2_000:][sure]))
        shares.append(sure.mean() - result.certificate.n_rows / 2_000)
    assert max(errors) <= 0.05 and np.abs(shares).max() < 0.08


def test_labels_that_leaned_on_a_column_of_guesses_give_no_threshold(saved):
    X, y, _, _ = blobs(1_000, spread=10)
    labeler = Labeler(X, prior=pd.Series(y), budget=300)
    assert labeler.run(y.__getitem__, 50).certificate and saved(labeler).threshold is None


@pytest.mark.parametrize("seed", range(20))
def test_the_threshold_follows_its_definition(seed):
    rng = np.random.default_rng(seed)
    confidence = rng.integers(1, 17, 60) / 16
    risk, share = (rng.random(60) > 0.3 + confidence * 0.65).astype(float), rng.random()
    safe = [
        level
        for level in confidence
        if risk[confidence >= level].mean() <= 0.21
        and (np.mean(confidence >= level) <= share or level == confidence.max())
    ]
    assert lowest_safe_level(confidence, risk, share, 0.21) == min(safe, default=None)


def test_removed_rows_do_not_raise_the_threshold(tmp_path):
    X, y = make_blobs(3000, n_features=5, centers=3, cluster_std=2.0, random_state=1)
    labeler = Labeler(X, budget=250)
    labeler.change_rows(removed=range(1500))
    share = labeler.run(y.__getitem__).certificate.n_rows / 1500
    model = labeler.save_model(tmp_path / "model.fewlabel")
    assert np.mean(model.predict_with_confidence(X[1500:])[1] >= model.threshold) == pytest.approx(share, abs=0.1)
