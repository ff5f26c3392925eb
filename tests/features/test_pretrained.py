"""Encoders from the transformers library, against that library used by hand."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from features.encoders import (
    SMALL,
    save_image_encoder,
    save_sentence_encoder,
    save_text_encoder,
    unit,
)

from slicebound.errors import InputError
from slicebound.features import encoder_files, pretrained
from slicebound.features.encoder import features

TEXTS = ["the red cat", "dog", "", "a blue bird", "the unknown word ☃", "dog"]


def of_texts(folder, texts=TEXTS, **options):
    return features(
        pretrained.build(model=str(folder), **options), np.empty((len(texts), 0)), texts
    )


@pytest.mark.parametrize("saving", [{}, {"max_shard_size": 1000}], ids=["whole", "shards"])
def test_texts_get_the_masked_mean_of_a_padded_batch(tmp_path, saving):
    model, tokenizer = save_text_encoder(tmp_path, **saving)
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    with torch.no_grad():
        states = model(**batch).last_hidden_state
    sums = (states * batch["attention_mask"][..., None]).sum(dim=1)
    assert of_texts(tmp_path) == pytest.approx(unit(sums.numpy()), abs=1e-5)
    assert of_texts(tmp_path, pooling="first") == pytest.approx(
        unit(states[:, 0].numpy()), abs=1e-5
    )


def test_a_long_text_is_cut_at_the_encoders_limit_or_the_users(tmp_path):
    save_text_encoder(tmp_path)
    long, fitting, shorter = of_texts(tmp_path, ["cat " * 5000, "cat " * 14, "cat " * 13])
    assert long == pytest.approx(fitting, abs=1e-5)
    assert long != pytest.approx(shorter, abs=1e-3)
    cut, short = of_texts(tmp_path, ["a red cat", "a red"], max_tokens=4)
    assert cut == pytest.approx(short, abs=1e-5)


@pytest.mark.parametrize("kind", ["roberta", "t5", "xlnet"])
def test_other_families_of_encoders(tmp_path, kind):
    _, tokenizer = save_text_encoder(tmp_path)
    text = SMALL | {"vocab_size": 13, "hidden_size": 8, "max_position_embeddings": 16}
    if kind == "roberta":
        model = tower = transformers.RobertaModel(transformers.RobertaConfig(**text))
    elif kind == "t5":
        config = transformers.T5Config(vocab_size=13, d_model=8, d_ff=8, num_layers=1)
        model = tower = transformers.T5EncoderModel(config)
    else:
        config = transformers.XLNetConfig(vocab_size=13, d_model=8, n_layer=1, n_head=2, d_inner=8)
        model = tower = transformers.XLNetModel(config)
    model.eval().save_pretrained(tmp_path)
    with torch.no_grad():
        states = tower(input_ids=torch.tensor([tokenizer("a red cat")["input_ids"]]))[0]
    encoded = of_texts(tmp_path, ["a red cat", "dog " * 100])
    assert encoded[:1] == pytest.approx(unit(states.mean(dim=1).numpy()), abs=1e-5)


@pytest.mark.parametrize("family", ["CLIP", "Siglip"])
def test_a_model_of_texts_and_pictures_gives_its_own_embeddings(tmp_path, family):
    _, tokenizer = save_text_encoder(tmp_path)
    text = SMALL | {"vocab_size": 13, "hidden_size": 8, "max_position_embeddings": 16}
    vision = SMALL | {"hidden_size": 8, "image_size": 16, "patch_size": 8}
    config = getattr(transformers, f"{family}Config")(
        text_config=text | {"eos_token_id": 3}, vision_config=vision
    )
    model = getattr(transformers, f"{family}Model")(config).eval()
    processor = transformers.CLIPImageProcessorPil(size={"shortest_edge": 16}, crop_size=16)
    model.save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    photos = np.random.default_rng(0).integers(256, size=(2, 3, 20, 35), dtype=np.uint8)
    given = tokenizer(TEXTS, padding="max_length", max_length=16, return_tensors="pt")
    with torch.no_grad():
        own = model(
            given["input_ids"],
            processor([*photos], return_tensors="pt")["pixel_values"],
            attention_mask=given["attention_mask"],
        )
    assert of_texts(tmp_path) == pytest.approx(unit(own.text_embeds.numpy()), abs=1e-4)
    encoded = features(pretrained.build(model=str(tmp_path)), photos / 255)
    assert encoded == pytest.approx(unit(own.image_embeds.numpy()), abs=1e-4)


@pytest.mark.parametrize("pooling", ["cls", "max", "lasttoken"])
def test_a_sentence_model_gives_its_librarys_vectors(tmp_path, pooling):
    texts = [*TEXTS, "a red cat " * 20]
    own = save_sentence_encoder(tmp_path, pooling).encode(texts)
    assert of_texts(tmp_path, texts) == pytest.approx(unit(own), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("2_Dense/model.safetensors", None, "pickles are never loaded"),
        ("modules.json", [{"type": "own.Layer", "path": ""}], "own.Layer, which is not run"),
        ("sentence_bert_config.json", {"tokenizer_name_or_path": "other"}, "is not followed"),
    ],
)
def test_a_sentence_model_that_needs_more_than_its_files_is_refused(tmp_path, name, content, cause):
    save_sentence_encoder(tmp_path)
    (tmp_path / name).unlink()
    if content:
        (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(InputError, match=cause):
        of_texts(tmp_path)
    assert of_texts(tmp_path, pooling="mean").shape == (6, 8)


def test_the_first_token_of_a_causal_model_is_refused(tmp_path):
    save_text_encoder(tmp_path)
    config = transformers.GPT2Config(vocab_size=13, n_embd=8, n_layer=1, n_head=2)
    transformers.GPT2Model(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="reads from left to right"):
        of_texts(tmp_path, pooling="first")
    assert len(np.unique(of_texts(tmp_path), axis=0)) == len(set(TEXTS))


def test_a_timm_model_is_named_as_one(tmp_path):
    (tmp_path / "config.json").write_text('{"architecture": "resnet18", "pretrained_cfg": {}}')
    with pytest.raises(InputError, match="it is a timm model"):
        of_texts(tmp_path)


@pytest.mark.parametrize("kind", ["vit", "resnet"])
def test_pictures_get_the_class_token_or_the_mean_over_places(tmp_path, kind):
    model = save_image_encoder(tmp_path, kind)
    gray = np.random.default_rng(0).integers(256, size=(20, 1, 16, 16)).astype(np.float32) / 255
    with torch.no_grad():
        outputs = model(torch.tensor(2 * gray - 1).expand(-1, 3, -1, -1))
    pooled = outputs.last_hidden_state[:, 0] if kind == "vit" else outputs.pooler_output
    encoder = pretrained.build(model=str(tmp_path))
    assert features(encoder, gray) == pytest.approx(unit(pooled.flatten(1).numpy()), abs=1e-4)
    with pytest.raises(InputError, match="pixels from 0 to 1"):
        features(encoder, 255 * gray)
    with pytest.raises(InputError, match="has no tokenizer"):
        features(encoder, np.empty((1, 0)), ["cat"])


def test_a_text_encoder_refuses_other_data(tmp_path):
    save_text_encoder(tmp_path)
    with pytest.raises(InputError, match=r"data\.text"):
        features(pretrained.build(model=str(tmp_path)), np.zeros((2, 4)))


def test_pickled_weights_are_refused_even_through_an_index(tmp_path):
    model, _ = save_text_encoder(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="pickles"):
        of_texts(tmp_path)
    index = {"metadata": {}, "weight_map": dict.fromkeys(model.state_dict(), "pytorch_model.bin")}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="pickles"):
        of_texts(tmp_path)


def edit_config(folder, **changes):
    file = folder / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_code_in_the_folder_never_runs(tmp_path):
    save_text_encoder(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    edit_config(
        tmp_path, model_type="own", auto_map={"AutoConfig": "own.C", "AutoModel": "own.Model"}
    )
    with pytest.raises(InputError, match="cannot be loaded"):
        of_texts(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_no_weight_is_left_random(tmp_path):
    save_text_encoder(tmp_path)
    edit_config(tmp_path, num_hidden_layers=2)
    with pytest.raises(InputError, match=r"no weights for encoder\.layer\.1"):
        of_texts(tmp_path)


def test_incomplete_folders_say_what_they_lack(tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        of_texts(tmp_path)
    save_text_encoder(tmp_path)
    with pytest.raises(InputError, match="is a file"):
        of_texts(tmp_path / "model.safetensors")
    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be loaded"):
        of_texts(tmp_path)
    for file in encoder_files.matching(tmp_path, *encoder_files.VOCABULARIES):
        file.unlink()
    with pytest.raises(InputError, match="no tokenizer or image processor"):
        of_texts(tmp_path)


def test_a_hub_name_is_downloaded_once_and_without_pickles(tmp_path, monkeypatch):
    save_text_encoder(tmp_path / "hub")
    (tmp_path / "hub/pytorch_model.bin").write_bytes(b"")
    cache, downloads = tmp_path / "cache/snapshots/commit", []

    def snapshot_download(name, revision, allow_patterns, local_files_only):
        if name != "some/encoder" or (local_files_only and not cache.exists()):
            raise FileNotFoundError("not found")
        if not local_files_only:
            downloads.append(revision)
            cache.mkdir(parents=True, exist_ok=True)
            (tmp_path / "cache/trees").mkdir()
            (tmp_path / "cache/trees/commit.json").touch()
            for file in encoder_files.matching(tmp_path / "hub", *allow_patterns):
                shutil.copy(file, cache)
        return str(cache)

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    for _ in range(2):
        assert np.array_equal(of_texts("some/encoder"), of_texts(tmp_path / "hub"))
    assert downloads == [None]
    # Another program's copy, which may be partial, is completed at the same commit.
    shutil.rmtree(tmp_path / "cache/trees")
    of_texts("some/encoder")
    assert downloads == [None, "commit"]
    assert not (cache / "pytorch_model.bin").exists()
    with pytest.raises(InputError, match=r"is not a folder .* cannot be downloaded"):
        of_texts("some/typo")
