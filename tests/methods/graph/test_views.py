"""Views, the logistic regression and the forest: against their definitions, and what they claim to learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax

from fewlabel import Encoder, Labeler
from fewlabel.methods.base import Pool
from fewlabel.methods.graph import views as views_module
from fewlabel.methods.graph.forest import Forest
from fewlabel.methods.graph.logistic import fit_logistic, most_probable_dual
from fewlabel.methods.graph.method import GraphMethod
from fewlabel.methods.graph.mix import likeliest_mix
from fewlabel.methods.graph.settings import GraphSettings
from fewlabel.methods.graph.views import Views

TOPICS = [["invoice", "refund", "charged"], ["parcel", "courier", "shipping"], ["password", "login", "locked"]]


def tickets(size, seed=0):
    """Return a table in which one short column tells the class, beside others that are noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=size)
    syllables = [consonant + vowel for consonant in "bdklmz" for vowel in "aou"]

    def noise(count):
        return " ".join(map("".join, rng.choice(syllables, (count, 2))))

    table = {
        "authors": [noise(12) for _ in y],
        "subject": [f"about my {rng.choice(TOPICS[code])} for {noise(1)}" for code in y],
        "size": rng.lognormal(size=size),
        "shop": rng.choice(list("abcd"), size),
    }
    return pd.DataFrame(table), y


@pytest.fixture(scope="module")
def content():
    encoder = Encoder(text_model="tfidf")
    X = encoder.fit_transform(tickets(80)[0])
    pool = Pool(X, 0, None, tuple(encoder.views_), encoder.texts_, encoder.wording_)
    views = Views.of(pool, GraphSettings())
    return views, views.content(X, pool.terms(np.arange(80)))


def plain_grams(views, content):
    values = np.hstack([views.values(content), content.terms.toarray()]).astype(float)
    owner = np.append(views.view_of_value, views.view_of_term)
    return np.array([values[:, owner == view] @ values[:, owner == view].T for view in range(len(views))])


def test_the_kernel_is_the_weighted_sum_of_the_views_products(content, monkeypatch):
    monkeypatch.setattr(views_module, "_DENSE_TERMS", 30)
    (views, rows), rng = content, np.random.default_rng(0)
    weights, dual, grams = rng.random(len(views)), rng.standard_normal((20, 3)), plain_grams(*content)
    plain = np.tensordot(weights, grams, 1)[:, :20]
    np.testing.assert_allclose(grams.trace(axis1=1, axis2=2) / 80, 1, atol=1e-3)
    np.testing.assert_allclose(views.kernel(weights, rows, rows[:20]), plain, atol=1e-4)
    np.testing.assert_allclose(views.times(rows, views.slopes(weights, rows[:20], dual)), plain @ dual, atol=1e-3)


def test_the_mix_of_views_is_that_of_their_whole_matrices(content):
    (views, rows), settings = content, GraphSettings()
    targets, none = np.eye(3)[tickets(80)[1]] - 1 / 3, Views.of(Pool(sparse.csr_array(rows.features), 0), settings)
    mix, noise = likeliest_mix([], views, rows, views.initial_weights, targets, settings)
    nothing = none.content(rows.features, rows.terms)
    plain = likeliest_mix(list(plain_grams(*content)), none, nothing, views.initial_weights, targets, settings)
    np.testing.assert_allclose([*mix, noise], [*plain[0], plain[1]], atol=1e-4)


def test_the_logistic_regression_finds_the_most_probable_slopes():
    rng = np.random.default_rng(0)
    X, offsets, one_hot = (
        rng.standard_normal((60, 4)),
        rng.standard_normal((60, 3)),
        np.eye(3)[rng.integers(3, size=60)],
    )

    def loss(slopes):
        return slopes @ slopes / 2 - np.sum(one_hot * np.log(softmax(offsets + X @ slopes.reshape(4, 3), axis=1)))

    slopes = X.T @ most_probable_dual(X @ X.T, one_hot, offsets)
    np.testing.assert_allclose(slopes.ravel(), minimize(loss, np.zeros(12)).x, atol=1e-2)


def test_held_out_opinions_know_nothing_of_random_answers():
    rng = np.random.default_rng(0)
    X, codes = rng.standard_normal((200, 300)), rng.integers(2, size=200)
    forest = Forest.grow(X, codes, 2, 64)
    dual, held_out = fit_logistic(X @ X.T, np.eye(2)[codes], np.zeros((200, 2)))
    for seen, unseen in (forest.votes(X), forest.votes(X, forest.unseen)), (X @ X.T @ dual, held_out):
        assert np.mean(seen.argmax(axis=1) == codes) > 0.95
        assert np.mean(unseen.argmax(axis=1) == codes) < 0.6


def test_the_forest_is_as_good_as_scikit_learns(digits):
    from sklearn.ensemble import RandomForestClassifier

    X, y = digits
    theirs = RandomForestClassifier(64, random_state=0).fit(X[::3], y[::3]).score(X[1::3], y[1::3])
    assert np.mean(Forest.grow(X[::3], y[::3], 10, 64).votes(X[1::3]).argmax(axis=1) == y[1::3]) > theirs - 0.02


def test_rows_that_one_column_makes_safe_rank_first(study):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1500, 12))
    y = (X[:, 0] + 0.7 * rng.standard_normal(1500) > 0.7).astype(int)

    def errors_among_safest(settings):
        job = study(X, y, settings=settings)
        fit = job.learn(10, 20, 40, 80)
        return np.sum((fit.guess != y)[job.rest[np.argsort(-fit.confidence[job.rest])[:600]]])

    assert errors_among_safest(GraphSettings()) < 0.9 * errors_among_safest(GraphSettings(use_views=False))


def test_the_column_that_matters_is_found_and_a_job_resumes_exactly(tmp_path):
    (table, y), (new, truth) = tickets(300), tickets(40, seed=1)
    options = {"max_error": None, "cache_dir": tmp_path}
    labeler = Labeler(table, encoder=Encoder(text_model="tfidf"), **options)
    for _ in range(5):
        rows = labeler.ask(10)
        labeler.tell(rows, y[rows])
    assert np.mean(labeler.result().labels == y) > 0.99
    assert np.mean(labeler.predict(new) == truth) > 0.97
    with labeler.reading() as state:
        belief = labeler.model.belief(state)
    assert sum(share for name, share in belief.reliance.items() if name.startswith("subject")) > 0.8
    walk = belief.fit.model.graph.walk.tocoo()
    assert np.mean(y[walk.row] == y[walk.col]) > 0.95
    np.testing.assert_array_equal(GraphMethod(belief.pool).fit(belief.evidence).confidence, belief.fit.confidence)


@pytest.mark.parametrize("n_categories", [0, 6])
def test_a_few_answers_single_out_the_column_that_matters(n_categories):
    def accuracy(seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({name: rng.normal(size=1000) * 10**place for place, name in enumerate("abcdefghij")})
        table = table.assign(**{f"kind{i}": rng.choice(list("xyz"), 1000) for i in range(n_categories)})
        truth, labeler = (table.d > 0).to_numpy(), Labeler(table, max_error=None, budget=20, random_state=seed)
        return np.mean(labeler.run(truth.__getitem__, 5).labels == truth)

    assert np.mean([accuracy(seed) for seed in range(5)]) > 0.95


def test_wording_stays_out_of_the_graph_while_classes_have_few_answers():
    labeler = Labeler(tickets(100)[0], encoder=Encoder(text_model="tfidf"), max_error=None)
    labeler.tell(np.arange(40), np.arange(40) % 20)
    with labeler.reading() as state:
        blend = labeler.model.belief(state).fit.model.graph.blend
    assert blend.factors.size and not blend.components.size


def test_words_deep_in_a_long_document_count():
    table, y = tickets(60)
    documents = [f"{'The usual notice. ' * 400}{subject}. {'Kind regards. ' * 400}" for subject in table.subject]
    labeler = Labeler(documents, max_error=None)
    labeler.tell(np.arange(40), y[:40])
    assert np.mean(labeler.result().labels[40:] == y[40:]) > 0.9


@pytest.mark.parametrize("name", ["thai", "mail", "scopus"])
def test_hard_text_needs_no_option(shared, name):
    table = pd.read_csv(shared(f"cases/{name}.csv"))
    y = table.pop("label").to_numpy(object)
    known = np.flatnonzero(pd.notna(y))
    told, kept = np.split(known, [2 * len(known) // 3])
    labeler = Labeler(table, max_error=None)
    labeler.tell(told, y[told])
    assert labeler.result().labels[kept].tolist() == y[kept].tolist()
