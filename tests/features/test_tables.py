import datetime
import subprocess
import sys
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from fewlabel import Encoder, FewlabelError
from fewlabel.schema.inference import infer_and_read

N = 200
rng = np.random.default_rng(0)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, N), unit="D")
WORDS = ["card", "late", "bank", "why", "help", "money", "lost", "new", "please", "today", "fee", "rate"]


def mixed():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "id": np.arange(N),
            "price": rng.lognormal(8, 1, N),
            "share": rng.random(N),
            "city": rng.choice(["Oslo", "Lima", "Pune"], N),
            "day": DAYS,
            "member": rng.random(N) < 0.5,
            "note": None,
            "version": 3,
        }
    )
    frame.loc[::9, "share"] = np.nan
    frame.loc[::11, "city"] = None
    return frame


def neighbor_accuracy(features, y):
    return cross_val_score(KNeighborsClassifier(), features, y, cv=3).mean()


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("n", np.arange(N), "id"),
        ("n", np.arange(N)[::-1] * 10.0, "id"),
        ("n", np.arange(N) % 50, "id"),
        ("n", rng.permutation(N) + 1000, "id"),
        ("n", np.cumsum(rng.integers(1, 90, N)), "id"),
        ("account", rng.integers(10**9, 10**10, N), "id"),
        ("customerId", rng.integers(0, 10**6, N), "id"),
        ("ref", [f"{row:03}" for row in range(N)], "id"),
        ("ref", [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(N)], "id"),
        ("ref", [f"Ticket #{row}" for row in range(N)], "id"),
        ("contact", [f"{'x' * row}@example.org" for row in range(N)], "id"),
        ("store_id", rng.integers(0, 5, N), "category"),
        ("zip", rng.choice(["02134", "10001", "94110"], N), "category"),
        ("country", rng.choice(["NA", "United States", "None"], N), "category"),
        ("urgent", rng.choice(["x", None], N), "category"),
        ("grade", pd.Categorical(rng.integers(1, 6, N)), "category"),
        ("paid", rng.integers(0, 10**6, N), "number"),
        ("age", np.sort(rng.integers(18, 90, N)), "number"),
        ("size", np.sort(rng.random(N)), "number"),
        ("size", ["?", *map(str, rng.random(N - 1))], "number"),
        ("count", pd.array([None, *rng.integers(0, 9, N - 1)], dtype="Int64"), "number"),
        ("wait", pd.to_timedelta(rng.random(N), unit="h"), "number"),
        ("day", DAYS.tz_localize("Asia/Tokyo"), "date"),
        ("day", DAYS.date, "date"),
        ("day", DAYS.strftime("%d/%m/%Y"), "date"),
        ("message", [" ".join(rng.choice(WORDS, 3)) for _ in range(N)], "text"),
        ("message", rng.choice(["Where is the card I ordered?", "I was charged twice for this."], N), "text"),
        ("message", ["".join(map(chr, rng.integers(0x4E00, 0x5E00, 12))) + "3" for _ in range(N)], "text"),
        ("photo", [f"a b/{row}.JPG" for row in range(N)], "image"),
        ("vector", list(rng.random((N, 4))), "vector"),
        ("vector", [str(row) for row in rng.random((N, 4)).tolist()], "vector"),
        ("same", ["a"] * N, "constant"),
        ("blank", ["", " ", None, np.nan] * (N // 4), "empty"),
    ],
)
def test_kinds_are_detected(name, cells, kind):
    assert infer_and_read(pd.DataFrame({name: cells, "other": np.sqrt(np.arange(N))}))[0].kinds[name] == kind


def test_a_mixed_table_is_described_and_gives_finite_features():
    encoder = Encoder()
    features = encoder.fit_transform(mixed())
    assert features.dtype == np.float32 and np.isfinite(features).all()
    assert encoder.describe() == [
        "number: price, share, member",
        "category: city",
        "date: day",
        "id (left out): id",
        "empty (left out): note",
        "constant (left out): version",
    ]


def test_refitting_polars_and_shuffling_all_give_the_same_features():
    frame, encoder = mixed(), Encoder()
    features = encoder.fit_transform(frame)
    np.testing.assert_array_equal(Encoder(kinds=encoder.kinds_).fit_transform(frame), features)
    np.testing.assert_array_equal(Encoder().fit_transform(pl.from_pandas(frame)), features)
    order = np.random.default_rng(0).permutation(N)
    np.testing.assert_allclose(Encoder().fit_transform(frame.iloc[order]), features[order], atol=1e-6)


def test_new_rows_are_found_by_name_and_do_not_depend_on_each_other():
    frame, encoder = mixed(), Encoder()
    features = encoder.fit_transform(frame)
    for row in (0, 1, 11):
        alone = frame.iloc[[row], ::-1].drop(columns=["id", "version"]).assign(extra="x")
        np.testing.assert_array_equal(encoder.transform(alone)[0], features[row])
    respelled = frame.assign(city=frame.city.str.upper() + " ", day=frame.day.dt.strftime("%Y-%m-%d"))
    np.testing.assert_array_equal(encoder.transform(respelled), features)
    with pytest.raises(FewlabelError, match="lack the column 'price'"):
        encoder.transform(frame.drop(columns="price"))
    with pytest.raises(FewlabelError, match="column 'price' is 'Lima'"):
        encoder.transform(frame.assign(price=["Lima", "Oslo", "Pune", "Rome"] * (N // 4)))


def test_each_plain_column_counts_about_alike():
    frame = mixed().dropna(subset="share")
    variances = [
        Encoder().fit_transform(frame[[name, "price"]]).var(axis=0).sum() - 1 for name in ("share", "city", "day")
    ]
    assert min(variances) > 0.6 and max(variances) < 1.1


def test_unlike_units_are_evened_out_and_a_stray_value_does_not_flatten_its_column():
    X, y = load_wine(return_X_y=True)
    X[0] = 1e12
    frame = pd.DataFrame(X, columns=load_wine().feature_names)
    assert neighbor_accuracy(Encoder().fit_transform(frame), y) > 0.9 > 0.8 > neighbor_accuracy(X, y)


@pytest.mark.parametrize("reduce", [lambda X: X, lambda X: PCA(55).fit_transform(X)])
def test_pixels_and_components_keep_their_common_unit(reduce):
    X = reduce(load_digits().data)
    frame = pd.DataFrame(X).add_prefix("f").assign(row=np.arange(len(X)))
    np.testing.assert_array_equal(Encoder().fit_transform(frame), X.astype(np.float32))


def test_pixels_keep_their_unit_beside_other_columns():
    X, y = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(X).add_prefix("pixel").assign(pay=rng.normal(0, 1e6, len(X)), pen=rng.choice(list("ab"), len(X)))
    )
    assert neighbor_accuracy(Encoder().fit_transform(frame), y) > neighbor_accuracy(X, y) - 0.02


def test_many_levels_stay_apart_at_a_fixed_width():
    frame = pd.DataFrame({"shop": [f"shop {level}" for level in range(500)] * 3})
    features = Encoder(kinds={"shop": "category"}).fit_transform(frame)
    assert features.shape[1] == 64 and pdist(features[:500], "sqeuclidean").min() > 0.7
    np.testing.assert_array_equal(features[:500], features[500:1000])


def test_dates_carry_the_day_of_the_week():
    assert neighbor_accuracy(Encoder().fit_transform(pd.DataFrame({"day": DAYS})), DAYS.day_of_week >= 5) > 0.85


def test_own_embeddings_replace_text_but_not_other_columns(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(N, 96)).astype(np.float32)
    np.save(tmp_path / "own.npy", vectors)
    frame = pd.DataFrame({"message": [f"this is message number {row} here" for row in range(N)]})
    encoder = Encoder(embeddings=tmp_path / "own.npy", text_model="never loaded")
    np.testing.assert_array_equal(encoder.fit_transform(frame), vectors)
    np.testing.assert_array_equal(encoder.transform(frame[:2], embeddings=vectors[:2]), vectors[:2])
    np.testing.assert_array_equal(Encoder().fit_transform(pl.DataFrame({"v": vectors.tolist()})), vectors)
    assert encoder.fit_transform(frame.assign(price=mixed().price)).shape[1] == 97
    with pytest.raises(FewlabelError, match="embeddings"):
        encoder.transform(frame.assign(price=1.0))
    with pytest.raises(FewlabelError, match="200 rows, but the table has 5"):
        encoder.fit_transform(frame[:5])


@pytest.mark.parametrize(
    ("frame", "kinds", "message"),
    [
        (mixed(), {"town": "text"}, "no column 'town'"),
        (mixed(), {"city": "word"}, "kind 'word'"),
        (mixed(), {"city": "number"}, "'city' holds no numbers"),
        (mixed()[["id", "note", "version"]], None, "No column tells the rows apart"),
        (mixed()[["price", "price"]], None, "Two columns"),
        (pd.DataFrame({"v": [[1.0, 2.0], [3.0]]}), {"v": "vector"}, "Row 1.*1 numbers"),
        (mixed().assign(price=[1.5] * 7 + [np.inf] * (N - 7)), None, "Row 7.*'price'"),
    ],
)
def test_bad_tables_are_refused(frame, kinds, message):
    with pytest.raises(FewlabelError, match=message):
        Encoder(kinds=kinds).fit_transform(frame)


CELLS = [
    st.floats(-1e100, 1e100),
    st.integers(-(10**30), 10**30),
    st.booleans(),
    st.text(max_size=12),
    st.dates(),
    st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2100, 1, 1)),
    st.times(),
    st.decimals(-100, 100, places=2),
    st.lists(st.sampled_from(WORDS), max_size=3),
]


@given(
    st.lists(
        st.sampled_from([*CELLS, st.one_of(CELLS)]).flatmap(
            lambda cell: st.lists(cell | st.none(), min_size=6, max_size=6)
        ),
        max_size=3,
    )
)
def test_any_cells_give_finite_features(columns):
    frame = pd.DataFrame({"size": np.arange(6) / 7, **dict(enumerate(columns))})
    encoder = Encoder(text_model="tfidf")
    features = encoder.fit_transform(frame)
    assert np.isfinite(features).all()
    np.testing.assert_allclose(encoder.transform(frame), features, atol=1e-5)


def test_plain_input_loads_no_heavy_library():
    program = """
import sys, numpy as np
from fewlabel import Encoder
Encoder().fit_transform(np.eye(3))
assert not {"pandas", "scipy"} & set(sys.modules)
Encoder().fit_transform({"size": [0.5, 2.5, 70], "color": list("aab")})
print(sorted({"sklearn", "onnxruntime", "torch", "huggingface_hub", "distributed"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_no_new_rows_may_come_as_empty_columns():
    encoder = Encoder(text_model="tfidf")
    width = encoder.fit_transform({"note": [" ".join(WORDS[at:]) for at in range(6)]}).shape[1]
    assert encoder.transform({"note": []}).shape == (0, width)


@pytest.mark.parametrize(("cell", "kind"), [(None, "empty"), ("1h", "constant")])
def test_durations_that_tell_nothing_are_left_out(cell, kind):
    frame = pd.DataFrame({"wait": pd.to_timedelta([cell] * 3), "size": [0.5, 0.7, 9.0]})
    assert infer_and_read(frame)[0].kinds == {"wait": kind, "size": "number"}


@pytest.mark.parametrize("emptied", [["p0"], [f"p{at}" for at in range(8)], ["note"]])
def test_a_column_may_be_emptied_after_its_kind_was_stored(emptied):
    frame = pd.DataFrame(np.random.default_rng(0).random((6, 9))).add_prefix("p")
    frame["note"] = [" ".join(WORDS[at:]) for at in range(6)]
    encoder = Encoder(schema=infer_and_read(frame)[0], text_model="tfidf")
    features = encoder.fit_transform(frame.assign(**dict.fromkeys(emptied)))
    assert np.isfinite(features).all() and pdist(features).min() > 0
