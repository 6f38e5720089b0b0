import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fewlabel import Encoder, FewlabelError
from fewlabel.features import pretrained
from fewlabel.features.cache import cached_vectors, digest
from fewlabel.features.markup import readable_text
from fewlabel.features.sentences import DEFAULT_TEXT_MODEL

TEXTS = [
    "My new card has not arrived yet",
    "When will the card be delivered?",
    "Why is the exchange rate so bad?",
    "The exchange rate on my purchase is wrong",
]


def plain_embedding(folder, texts, length, pool):
    """Embed by the definition: Transformers, one text at a time."""
    transformers = pytest.importorskip("transformers")
    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(folder),
        transformers.AutoModel.from_pretrained(folder),
    )
    inputs = [tokenizer(text, truncation=True, max_length=length, return_tensors="pt") for text in texts]
    vectors = np.array([pool(model(**tokens)[0][0].detach().numpy()) for tokens in inputs])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def default_folder():
    return pretrained.model_weights(DEFAULT_TEXT_MODEL, pretrained.ONNX_WEIGHTS, "")[0]


def test_the_default_is_close_to_the_original_model_and_equal_to_it_when_named():
    texts = [*TEXTS, "Ünïcode “and”\nlines", "very long " * 120]
    expected = plain_embedding("sentence-transformers/all-MiniLM-L6-v2", texts, 256, lambda states: states.mean(axis=0))
    np.testing.assert_allclose(Encoder(text_model=DEFAULT_TEXT_MODEL).fit_transform(texts), expected, atol=1e-5)
    assert (Encoder().fit_transform(texts) * expected).sum(axis=1).min() > 0.97


def test_a_vector_does_not_depend_on_the_other_texts():
    texts = [f"My {thing} has not arrived yet" for thing in ("card", "money", "letter", "dog")] + ["long " * 300]
    encoder = Encoder()
    together = encoder.fit_transform(texts)
    np.testing.assert_array_equal(together, np.vstack([encoder.transform([text]) for text in texts]))


def test_vectors_of_the_two_precisions_do_not_mix_in_a_cache(tmp_path):
    exact = Encoder(text_model=DEFAULT_TEXT_MODEL, cache_dir=tmp_path).fit_transform(TEXTS[:2])
    quantized = Encoder(cache_dir=tmp_path).fit_transform(TEXTS)
    np.testing.assert_array_equal(quantized, Encoder().fit_transform(TEXTS))
    assert not np.allclose(quantized[:2], exact, atol=1e-3)


@pytest.fixture
def tiny_model(tmp_path, default_folder):
    """Return a function that adds settings files to a model without ONNX weights, and returns its folder."""
    transformers = pytest.importorskip("transformers")
    config = transformers.BertConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
    transformers.BertModel(config).save_pretrained(tmp_path)
    shutil.copy(default_folder / "tokenizer.json", tmp_path)
    (tmp_path / "1_Pooling").mkdir()

    def with_settings(files):
        for name, settings in files.items():
            (tmp_path / name).write_text(json.dumps(settings))
        return str(tmp_path)

    return with_settings


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_lasttoken": True}, lambda states: states[-1]),
        ({"pooling_mode": "max"}, lambda states: states.max(axis=0)),
        ({"pooling_mode": "weightedmean"}, lambda states: np.arange(1, len(states) + 1) @ states),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda states: np.append(states.max(axis=0), states.mean(axis=0)),
        ),
    ],
)
def test_a_named_model_runs_with_its_own_pooling_and_prompt(tiny_model, settings, pool):
    prompts = {"prompts": {"query": "query: ", "other": "no: "}, "default_prompt_name": "query"}
    folder = tiny_model({"1_Pooling/config.json": settings, "config_sentence_transformers.json": prompts})
    expected = plain_embedding(folder, [f"query: {text}" for text in TEXTS], 256, pool)
    np.testing.assert_allclose(Encoder(text_model=folder).fit_transform(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"1_Pooling/config.json": {"pooling_mode": "attention"}}, "pooling 'attention'"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}]}, "Dense layer"),
        (
            {
                "1_Pooling/config.json": {"include_prompt": False},
                "config_sentence_transformers.json": {"prompts": {"Classification": "classify: "}},
            },
            "without its prompt",
        ),
    ],
)
def test_a_model_with_a_step_that_is_not_applied_is_refused(tiny_model, files, cause):
    with pytest.raises(FewlabelError, match=cause):
        Encoder(text_model=tiny_model(files)).fit_transform(TEXTS)


def test_a_long_text_is_the_mean_of_passages_of_the_models_length_each_with_the_prompt(tiny_model):
    prompts = {"prompts": {"query": "query: "}, "default_prompt_name": "query"}
    folder = tiny_model(
        {"sentence_bert_config.json": {"max_seq_length": 7}, "config_sentence_transformers.json": prompts}
    )
    total = plain_embedding(folder, ["query: one two three", "query: four five six"], 7, lambda s: s.mean(axis=0)).sum(
        axis=0
    )
    vector = Encoder(text_model=folder).fit_transform(["one two three four five six", "seven"])[0]
    assert vector @ total / np.linalg.norm(total) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "topics",
    [
        ("ใบแจ้งหนี้มียอดเงินผิด", "พัสดุถูกส่งไปผิดที่อยู่"),
        ("账单金额错误", "包裹送错地址"),
        ("😡👎💢", "😍🎉👍"),
        ("Order 😡", "Order 😍"),
    ],
)
def test_the_default_tells_texts_apart_in_any_script(topics):
    features = Encoder().fit_transform([f"{topic} {number}" for number in range(20) for topic in topics])
    likeness = features @ features[:2].T
    assert likeness.argmax(axis=1).tolist() == [0, 1] * 20


def test_html_gives_the_features_of_its_text():
    style = "<html><head><style>" + ".c {color: red}" * 500 + "</style></head>"
    pages = [f"{style}<body><![if !mso]><p>{text}</p><![endif]><script>go()</script></body></html>" for text in TEXTS]
    np.testing.assert_array_equal(Encoder().fit_transform(pages), Encoder().fit_transform(TEXTS))


@pytest.mark.parametrize(
    "cell", [None, 3.5, "a < b > c", "Use a <div> here", "<ann@example.org>  wrote &amp;", "&lt;#&gt;"]
)
def test_other_cells_are_left_alone(cell):
    assert readable_text(cell) is cell


def test_the_multilingual_model_matches_translations():
    pytest.importorskip("transformers")
    features = Encoder(text_model="multilingual").fit_transform(
        [*TEXTS[::2], "我的新卡还没到", "Warum ist der Kurs so schlecht?"]
    )
    assert (features[2:] @ features[:2].T).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("model", [None, "tfidf"])
def test_class_names_find_their_texts_in_a_mixed_table(model):
    frame = pd.DataFrame({"text": [*TEXTS, None], "amount": [1.5, 20, 3, 4, np.nan]})
    encoder = Encoder(text_model=model)
    features = encoder.fit_transform(frame)
    likeness = encoder.similarity(["card_arrival", "ExchangeRate", TEXTS[0]])
    assert likeness[:4, :2].argmax(axis=1).tolist() == [0, 0, 1, 1]
    assert likeness[0, 2] == pytest.approx(1, abs=1e-5)
    assert encoder.blank_.tolist() == [False] * 4 + [True] and not likeness[4].any()
    np.testing.assert_allclose(pickle.loads(pickle.dumps(encoder)).transform(frame[1:2]), features[1:2], atol=1e-5)


def test_a_list_of_strings_is_text_whatever_it_holds():
    encoder = Encoder()
    features = encoder.fit_transform(["yes", "no", "yes", "half an emoji \ud83d", "x" * 2_000_000, "yes", "no", "no"])
    assert encoder.kinds_ == {"text": "text"}
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("model", [None, "tfidf"])
def test_a_warm_cache_needs_no_model_and_no_network(tmp_path, model):
    encoder = Encoder(text_model=model, cache_dir=tmp_path)
    expected = float(encoder.fit_transform(TEXTS).sum() + encoder.similarity(["fees"]).sum())
    program = f"""
import sys
from fewlabel import Encoder
encoder = Encoder(text_model={model!r}, cache_dir=sys.argv[1])
print(float(encoder.fit_transform({TEXTS}).sum() + encoder.similarity(["fees"]).sum()))
assert not {{"sklearn", "onnxruntime", "torch", "huggingface_hub", "tokenizers"}} & set(sys.modules)
"""
    assert float(subprocess.check_output([sys.executable, "-c", program, tmp_path])) == expected


def test_offline_a_downloaded_model_works_and_a_missing_one_names_the_way_out(tmp_path):
    Encoder().fit_transform(TEXTS)
    command = [sys.executable, "-c", f"import fewlabel; fewlabel.Encoder().fit_transform({TEXTS})"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    subprocess.run(command, env=offline, check=True)
    failed = subprocess.run(command, env=offline | {"HF_HUB_CACHE": str(tmp_path)}, capture_output=True, text=True)
    assert "could not be downloaded" in failed.stderr.splitlines()[-1] and "tfidf" in failed.stderr.splitlines()[-1]


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(FewlabelError, match="has no weights"):
        Encoder(text_model=str(tmp_path)).fit_transform(TEXTS)
    (tmp_path / "model.onnx").write_text("not a model")
    with pytest.raises(FewlabelError, match="does not load"):
        Encoder(text_model=str(tmp_path)).fit_transform(TEXTS)


def test_the_cache_resumes_and_computes_only_what_it_lacks(tmp_path):
    computed = []

    def squares(numbers, stop_after=np.inf):
        def compute(chunk):
            if len(computed) >= stop_after:
                raise KeyboardInterrupt
            computed.extend(chunk)
            return np.square(chunk)[:, None]

        computed.clear()
        keys = [digest(str(number)) for number in numbers]
        vectors = cached_vectors(numbers, keys, compute, tmp_path, "Squaring", chunk_size=100)
        np.testing.assert_array_equal(vectors[:, 0], np.square(numbers))
        return len(computed)

    numbers = list(range(1_000)) * 2
    with pytest.raises(KeyboardInterrupt):
        squares(numbers, stop_after=300)
    assert squares(numbers) == 700
    assert squares([*numbers[::-1], 5_000]) == 1
    for damaged in tmp_path.glob("*.npy"):
        damaged.write_bytes(damaged.read_bytes()[:-9])
    assert squares(numbers) == 1_000
    assert squares(numbers) == 0


def test_the_model_downloads_although_the_hub_is_told_to_wait_for_ever(tmp_path):
    script = "from fewlabel.features.sentences import SentenceModel; print(SentenceModel(None).embed(['Hello']).shape)"
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": str(2**31)}
    assert (
        subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True).stdout == "(1, 384)\n"
    )
