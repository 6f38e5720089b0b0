"""A model's file: its format, and files that are not sound."""

import io
import json
import zipfile
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from fewlabel import Certificate, Estimates, FewlabelError, Labeler, load_model
from fewlabel.saved import archive
from fewlabel.saved.archive import DOCUMENT
from fewlabel.saved.parts import PARTS
from fewlabel.schema.formats import Format

FORMAT_1 = Path(__file__).parent / "format1"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    X = np.random.default_rng(0).normal(size=(60, 3))
    return Labeler(X, (X[:, 0] > 0).tolist()).save_model(tmp_path_factory.mktemp("model") / "sound.fewlabel").path


def rewritten(source, destination, change):
    with zipfile.ZipFile(source) as old:
        members = {name: old.read(name) for name in old.namelist()}
    change(members)
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in members.items():
            new.writestr(name, content)
    return destination


def in_document(old, new):
    def change(members):
        assert old.encode() in members[DOCUMENT]
        members[DOCUMENT] = members[DOCUMENT].replace(old.encode(), new.encode())

    return change


def in_arrays(array):
    np.save(file := io.BytesIO(), array)
    return lambda members: members.update(dict.fromkeys(members.keys() - {DOCUMENT}, file.getvalue()))


@pytest.mark.parametrize("method", ["graph", "tcm", "bands", "logistic", "forest", "boosting", "svm", "knn"])
def test_models_of_format_1_give_the_labels_that_they_gave(method):
    """The files are never made again. If this fails, the code no longer reads the models that users have."""
    expected = json.loads((FORMAT_1 / "expected.json").read_text())
    labels, confidence = load_model(FORMAT_1 / f"{method}.fewlabel").predict_with_confidence(expected["rows"])
    assert labels.tolist() == expected[method]["labels"]
    np.testing.assert_allclose(confidence, expected[method]["confidence"], atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (in_document('"format": 1', '"format": 2'), "format 2.*upgrade"),
        (in_document('"calibration": {"weights"', '"subprocess.run": {"weights"'), "damaged"),
        (in_document('"names": [true, false]', '"names": [true]'), "damaged"),
        (in_arrays(np.array([{"a": 1}], dtype=object)), "damaged"),
        (in_arrays(np.zeros((2, 2))), "damaged"),
        (lambda members: members.pop("3.npy"), "damaged"),
    ],
)
def test_a_changed_file_is_refused(sound, tmp_path, change, message):
    with pytest.raises(FewlabelError, match=message):
        load_model(rewritten(sound, tmp_path / "changed.fewlabel", change))


@pytest.mark.parametrize(("name", "kind"), [("certificate", Certificate), ("estimates", Estimates), ("format", Format)])
def test_every_field_is_stored(name, kind):
    assert PARTS[name].attributes.split() == [field.name for field in fields(kind)]


def test_a_file_that_would_unpack_to_too_much_is_refused(sound, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_ALWAYS_ALLOWED", 0)
    load_model(sound)
    with pytest.raises(FewlabelError, match=r"would unpack to .* MB"):
        load_model(rewritten(sound, tmp_path / "large.fewlabel", in_arrays(np.zeros(10**5))))


def test_a_cut_or_garbled_file_never_gives_other_labels(sound, tmp_path):
    content, path, rng = sound.read_bytes(), tmp_path / "copy.fewlabel", np.random.default_rng(0)
    X = rng.normal(size=(20, 3))
    expected = load_model(sound).predict_proba(X)
    for place in rng.integers(len(content), size=40):
        path.write_bytes(content[:place])
        with pytest.raises(FewlabelError):
            load_model(path)
        path.write_bytes(content[:place] + bytes([content[place] ^ 4]) + content[place + 1 :])
        with suppress(FewlabelError):  # Some bytes of a zip archive mean nothing.
            np.testing.assert_array_equal(load_model(path).predict_proba(X), expected)


def test_other_files_are_neither_loaded_nor_overwritten(sound, tmp_path):
    np.savez(other := tmp_path / "arrays.npz", x=[1])
    with pytest.raises(FewlabelError, match="not a model that fewlabel has saved"):
        load_model(other)
    for path in (tmp_path, tmp_path / "missing.fewlabel"):
        with pytest.raises(FewlabelError, match="no model file"):
            load_model(path)
    labeler = Labeler([[0.0], [1.0], [2.0]], ["a", None, "b"])
    for path in (other, tmp_path):
        with pytest.raises(FewlabelError, match="not a model, so it stays"):
            labeler.save_model(path)
    assert labeler.save_model(tmp_path / "m").path.read_bytes() == labeler.save_model(tmp_path / "m").path.read_bytes()


def test_the_file_holds_no_text_of_the_rows_and_no_path(tmp_path, tickets):
    frame, truth = tickets(80, 0)
    path = Labeler(frame, truth, cache_dir=tmp_path / "cache").save_model(tmp_path / "model.fewlabel").path
    with zipfile.ZipFile(path) as file:
        content = b"".join(map(file.read, file.namelist()))
    assert b"courier" not in content and str(tmp_path).encode() not in content and b'"team"' in content
