import base64
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fewlabel import Encoder, FewlabelError, load_model
from fewlabel.features.picture_loading import load_picture
from fewlabel.features.pictures import PictureModel
from fewlabel.files import parquet
from fewlabel.job.job import Job
from fewlabel.job.predicting import predict_file

Image = pytest.importorskip("PIL.Image")
transformers = pytest.importorskip("transformers")


def picture(seed, size=(48, 32)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (4, 6, 3), dtype=np.uint8)).resize(size)


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    config = transformers.Dinov2Config(hidden_size=12, num_hidden_layers=1, num_attention_heads=1, image_size=28)
    transformers.Dinov2Model(config).save_pretrained(folder)
    settings = '{"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 28}, "crop_size": 28}'
    (folder / "preprocessor_config.json").write_text(settings)
    return str(folder)


def test_the_default_model_sees_what_a_picture_shows(tmp_path):
    from sklearn.datasets import load_sample_images

    for number, photo in enumerate(load_sample_images().images):
        Image.fromarray(photo[:, :400]).save(tmp_path / f"{number}.jpg")
        Image.fromarray(photo[:, :150:-1]).convert("L").save(tmp_path / f"{number}.png")
    features = Encoder(image_folder=tmp_path).fit_transform(["0.jpg", "1.jpg", "0.png", "1.png"])
    assert (features[2:] @ features[:2].T).argmax(axis=1).tolist() == [0, 1]


def test_bad_files_are_listed_and_the_rest_load_upright(tmp_path, tiny_model, caplog):
    picture(0).save(tmp_path / "plain.png")
    picture(0).save(tmp_path / "what? #1.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    picture(0).rotate(90, expand=True).save(tmp_path / "turned.png", exif=turned)
    picture(1, (300, 200)).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:2_000])
    Image.new("1", (13_000, 12_000)).save(tmp_path / "huge.png")
    names = ["plain.png", "what? #1.png", ".\\turned.png", "cut.jpg", "gone.png", "huge.png", None]
    encoder = Encoder(image_model=tiny_model, image_folder=tmp_path)
    features = encoder.fit_transform(pd.DataFrame({"photo": names}))
    np.testing.assert_allclose(features[1:3], features[[0, 0]], atol=1e-6)
    assert encoder.blank_.tolist() == [False] * 3 + [True] * 4 and not features[3:].any()
    assert encoder.unreadable_ == {"cut.jpg": "damaged", "gone.png": "not found", "huge.png": "over 150,000,000 pixels"}
    assert all(name in caplog.text for name in encoder.unreadable_)
    assert encoder.transform(["gone.png"]).shape == (1, 12)


def test_deep_transparent_and_slender_pictures_keep_their_content(tmp_path):
    Image.fromarray(np.array([[1_000, 60_000]], dtype=np.uint16)).save(tmp_path / "scan.png")
    Image.fromarray(np.array([[[0, 0, 0, 255], [0, 0, 0, 0]]], dtype=np.uint8)).save(tmp_path / "logo.png")
    Image.new("L", (50_000, 1)).save(tmp_path / "strip.png")
    for name in ("scan.png", "logo.png"):
        assert np.asarray(load_picture(tmp_path / name)).tolist() == [[[0, 0, 0], [255, 255, 255]]]
    assert load_picture(tmp_path / "strip.png").size == (4, 1)


def test_only_new_content_is_embedded(tmp_path, tiny_model, monkeypatch):
    embedded, embed = [], PictureModel.embed
    monkeypatch.setattr(PictureModel, "embed", lambda self, paths: embedded.extend(paths) or embed(self, paths))
    for number in range(3):
        picture(number).save(tmp_path / f"{number}.png")
    encoder = Encoder(image_model=tiny_model, image_folder=tmp_path, cache_dir=tmp_path / "cache")
    first = encoder.fit_transform(["0.png", "1.png", "2.png"])
    embedded.clear()
    shutil.copy(tmp_path / "0.png", tmp_path / "copy.png")
    picture(9).save(tmp_path / "1.png")
    second = encoder.fit_transform(["copy.png", "1.png", "2.png"])
    assert [path.name for path in embedded] == ["1.png"]
    assert (first == second).all(axis=1).tolist() == [True, False, True]


def test_without_the_extra_a_warm_cache_serves_and_a_cold_one_says_what_to_install(tmp_path, tiny_model):
    for number in range(3):
        picture(number).save(tmp_path / f"{number}.png")
    options = {"image_model": tiny_model, "image_folder": str(tmp_path), "cache_dir": str(tmp_path / "cache")}
    Encoder(**options).fit_transform(["0.png", "1.png"])
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["PIL", "torch", "transformers", "sklearn", "huggingface_hub"]))
from fewlabel import Encoder
print(Encoder(**{options}).fit_transform(["0.png", "1.png"]).shape)
Encoder(**{options}).fit_transform(["0.png", "2.png"])
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "(2, 12)\n" and "needs the images extra" in run.stderr.splitlines()[-1]


def test_a_column_with_no_readable_image_is_refused(tmp_path):
    with pytest.raises(FewlabelError, match=r"No image in column 'photo'.*'a.png', is not found"):
        Encoder(image_folder=tmp_path).fit_transform(pd.DataFrame({"photo": ["a.png", "b.png"]}))


def test_predict_finds_new_images_beside_the_new_file(tmp_path, tiny_model):
    for folder, colors in (("pool", ["red", "blue"] * 3), ("new", ["blue", "red"])):
        (tmp_path / folder).mkdir()
        for number, color in enumerate(colors):
            Image.blend(Image.new("RGB", (48, 32), color), picture(number), 0.1).save(
                tmp_path / folder / f"{number}.png"
            )
    job = Job.open(tmp_path / "pool", image_model=tiny_model)
    job.answer(range(6), ["red", "blue"] * 3)
    predict_file(job, tmp_path / "new", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").label.tolist() == ["blue", "red"]
    job.save_model(tmp_path / "model.fewlabel")
    shutil.rmtree(tmp_path / "pool")
    model = load_model(tmp_path / "model.fewlabel", image_folder=tmp_path / "new")
    assert model.predict(["0.png", "1.png"]).tolist() == ["blue", "red"]
    assert model.predict_with_confidence(["missing.png"])[1] <= 0.5
    predict_file(model, tmp_path / "new", tmp_path / "saved.csv")
    assert (tmp_path / "saved.csv").read_text() == (tmp_path / "out.csv").read_text()


def test_a_jpeg_opens_where_pillow_lacks_another_format(tmp_path, monkeypatch):
    picture(0).save(tmp_path / "a.jpg")
    Image.init()
    monkeypatch.delitem(Image.OPEN, "AVIF", raising=False)
    assert load_picture(tmp_path / "a.jpg").size == (48, 32)


@pytest.mark.parametrize("family", ["swin", "siglip", "vit"])
def test_a_named_model_is_pooled_in_its_own_way(tmp_path, family):
    import torch

    small = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = {
        "swin": lambda: transformers.SwinConfig(image_size=32, embed_dim=8, depths=[1], num_heads=[1], window_size=4),
        "siglip": lambda: transformers.SiglipVisionConfig(image_size=32, **small),
        "vit": lambda: transformers.ViTConfig(image_size=32, **small),
    }[family]()
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(tmp_path)
    settings = '{"image_processor_type": "ViTImageProcessor", "size": 32, "do_normalize": false}'
    (tmp_path / "preprocessor_config.json").write_text(settings)
    picture(0, (32, 32)).save(tmp_path / "one.png")
    output = model(torch.tensor(np.array(picture(0, (32, 32))) / 255).float().permute(2, 0, 1)[None])
    own = (output.last_hidden_state[:, 0] if family == "vit" else output.pooler_output).detach().numpy()
    vectors = PictureModel(str(tmp_path)).embed([tmp_path / "one.png"])
    np.testing.assert_allclose(vectors, own / np.linalg.norm(own), atol=1e-4)


def test_pictures_inside_a_file_or_a_frame_are_learned_as_their_files_are(tmp_path, tiny_model, monkeypatch):
    paths = [tmp_path / f"{seed}.png" for seed in range(6)]
    for seed, path in enumerate(paths):
        picture(seed).save(path)
    expected = Encoder(image_model=tiny_model).fit_transform(list(map(str, paths)))
    frame = pd.DataFrame({"image": [{"bytes": path.read_bytes(), "path": None} for path in paths]})
    inline = ["data:image/png;base64," + base64.b64encode(path.read_bytes()).decode() for path in paths]
    for X in (frame, inline):
        np.testing.assert_allclose(Encoder(image_model=tiny_model).fit_transform(X), expected, atol=1e-5)
    frame.assign(label=["a", "b", *[None] * 4]).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(parquet, "_LOADED_CELLS", 0)  # As a large file, it stays on disk.
    job = Job.open(tmp_path / "a.parquet", image_model=tiny_model)
    np.testing.assert_allclose(job.labeler.features, expected, atol=1e-5)
    predict_file(job, job.path, tmp_path / "out.parquet")
    predicted = pd.read_parquet(tmp_path / "out.parquet")
    assert predicted["image"].tolist() == frame["image"].tolist() and predicted["label"].notna().all()
