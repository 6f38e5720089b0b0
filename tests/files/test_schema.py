import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewlabel import Encoder, FewlabelError
from fewlabel.files.reading import read_table
from fewlabel.schema.inference import infer_and_read, preview_kinds
from fewlabel.schema.schema import Schema


def as_csv(columns, delimiter=","):
    return pd.DataFrame(columns).to_csv(index=False, sep=delimiter)


def stored(schema):
    return Schema.from_json(json.loads(json.dumps(schema.to_json())))


rng = np.random.default_rng(0)
SIZES = [f"{size:.2f}" for size in rng.random(100) * 90]
COLUMNS = {
    "size": (SIZES, "number"),
    "price": ([f"${size}" for size in SIZES], "number"),
    "slips": (["about 2", "lots", "few", *SIZES[3:]], "number"),
    "own_marker": (["tbd"] * 40 + SIZES[40:], "number"),
    "stray_zero": (["0123", *map(str, rng.integers(1, 10**5, 99))], "number"),
    "rooms": (["1", "2", "3", "4 or more"] * 25, "category"),
    "zip": (["02134", "10001"] * 50, "category"),
    "country": (["NA", "None"] * 50, "category"),
    "day": ([f"{day}/03/2024" for day in rng.integers(1, 29, 100)], "date"),
    "note": ([f"the parcel of {size} came a week late" for size in SIZES], "text"),
    "vector": ([f"[{size}, 1]" for size in SIZES], "vector"),
    "row": (list(map(str, range(100))), "id"),
    "same": (["x"] * 100, "constant"),
    "blank": ([""] * 100, "empty"),
}
CELLS = {name: cells for name, (cells, _) in COLUMNS.items()}


def test_a_file_and_a_frame_of_the_same_cells_give_the_same_kinds_and_features(read):
    table, frame = read(as_csv(CELLS)), pd.DataFrame(CELLS)
    schema = infer_and_read(table)[0]
    assert schema.kinds == infer_and_read(frame)[0].kinds == {name: kind for name, (_, kind) in COLUMNS.items()}
    assert stored(schema) == schema
    features = Encoder(schema=schema, text_model="tfidf").fit_transform(schema.read(table))
    np.testing.assert_array_equal(features, Encoder(text_model="tfidf").fit_transform(frame))


CELL = st.sampled_from(["1", "-2.5", "1,5", "1.234", "007", "$4", "5 kg", "NA", "", "word", "25/03/2024", "2024-01-02"])


@given(st.lists(CELL, min_size=1, max_size=2), CELL, st.sampled_from(",;"))
def test_a_stored_schema_reads_its_own_rows_as_they_were_inferred(tmp_path_factory, usual, odd, delimiter):
    path = tmp_path_factory.mktemp("schema") / "data.csv"
    path.write_text(as_csv({"name": "a", "x": [*usual * 10, odd]}, delimiter))
    try:
        schema, values = infer_and_read(read_table(path))
    except FewlabelError as error:
        assert "--decimal" in str(error)
        return
    pd.testing.assert_frame_equal(stored(schema).read(read_table(path)), values)


def test_appended_rows_change_neither_a_type_nor_an_earlier_value(read):
    first = {"size": SIZES, "code": ["A", "7"] * 50}
    schema, before = infer_and_read(read(as_csv(first)))
    more = {"size": [f"word {'x' * row}" for row in range(50)], "code": [str(row / 7) for row in range(50)]}
    table = read(as_csv({name: first[name] + more[name] for name in first}))
    after = stored(schema).read(table)
    pd.testing.assert_frame_equal(after[:100], before)
    assert after["size"][100:].isna().all() and after["code"][100] == "0.0"
    assert "'word' in row 100" in table.notes[0]
    assert infer_and_read(table)[0].kinds["size"] != "number"


def test_a_few_new_rows_are_read_as_the_many_were(read):
    schema = stored(infer_and_read(read("size;day;zip\n1,5;25/03/2024;02134\n2;01/01/2024;02134\n"))[0])
    new = schema.read(read("ZIP;Size;day\n10001;1.234;01/02/2024\n10001;950;03/02/2024\n"))
    assert new.iloc[0].tolist() == [1234, pd.Timestamp("2024-02-01"), "10001"]


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_file_saved_on_another_computer_gives_the_same_values(read, delimiter):
    schema, values = infer_and_read(read("size,day\n0.5,3/25/2024\n1234,2/1/2024\n"))
    resaved = read(as_csv({"size": ["0,5", "1.234"], "day": ["25/03/2024", "01/02/2024"]}, delimiter))
    pd.testing.assert_frame_equal(schema.read(resaved), values)


def test_another_unit_is_not_taken_for_the_known_one(read):
    schema = infer_and_read(read("mass\n5 kg\n7 kg\n"))[0]
    np.testing.assert_array_equal(schema.read(read("mass\n6 kg\n8\n900 g\n"))["mass"], [6, 8, np.nan])


@pytest.mark.parametrize("column", ["size", "day"])
def test_new_rows_of_another_type_are_refused(read, column):
    schema = infer_and_read(read(as_csv(CELLS)), [column])[0]
    with pytest.raises(FewlabelError, match=f"Row 1 .*'{column}' is 'Lima'"):
        schema.read(pd.DataFrame({column: [None, "Lima", "Oslo", "Pune"]}), strict=True)


def test_given_kinds_decide_how_cells_are_parsed(read):
    table = read("zip,day,rooms,other\n1.50,20240105,1,a\n1.5,20240301,many,b\n2,20240302,3,c\n")
    schema = infer_and_read(table, None, {"zip": "category", "day": "date", "rooms": "number", "other": "ignore"})[0]
    values = stored(schema).read(table)
    assert values.iloc[0].tolist() == ["1.50", pd.Timestamp("2024-01-05"), 1]


def test_a_frame_is_not_refused_for_want_of_a_flag():
    schema, values = infer_and_read(pd.DataFrame({"day": ["01/02/2024", "03/02/2024"], "n": ["1,234", "950"]}))
    assert (values["day"][0].month, values["n"][0], schema.formats["day"].date_order) == (1, 1234, "mdy")


def test_a_column_that_is_only_shown_is_not_refused(read):
    table = read("day;n\n01/02/2024;950\n03/02/2024;1.234\n")
    assert preview_kinds(table, table.columns) == {"day": "date", "n": "number"}


def test_image_paths_keep_their_exact_spelling(read):
    names = ["Screenshot 9.41\u202fAM.png", "cafe\u0301.png"]
    schema, values = infer_and_read(read(as_csv({"image": names})))
    assert (schema.kinds["image"], values["image"].tolist()) == ("image", names)


def test_a_lone_category_stays_one_beside_embeddings(read):
    table = read("city\n" + "Oslo\nLima\n" * 5)
    assert [infer_and_read(table, has_embeddings=beside)[0].kinds["city"] for beside in (False, True)] == [
        "text",
        "category",
    ]


def test_an_array_stays_an_array(tmp_path):
    np.save(tmp_path / "a.npy", np.eye(3))
    table = read_table(tmp_path / "a.npy")
    assert stored(infer_and_read(table)[0]).read(table).tolist() == np.eye(3).tolist()


@pytest.mark.parametrize(
    "damaged", [{}, {"columns": [{"name": "a", "kind": "money", "type": "number"}]}, {"columns": 5}]
)
def test_a_damaged_schema_is_refused(damaged):
    with pytest.raises(FewlabelError, match="damaged"):
        Schema.from_json({**damaged, "delimiter": None})
