"""A pretrained model's tokens, outputs and gradients, against plain transformers and peft."""

import json
import math
import shutil

import numpy as np
import pytest
import torch
import transformers
from peft import PeftModel
from tuning import tiny

from slicebound.errors import InputError
from slicebound.features import encoder_files
from slicebound.tuning import memory, network
from slicebound.tuning.tokens import PADDING

TEXTS = ["red cat", "a dog was blue , it was red", "cat", "it was green green"]
MASKED, CAUSAL, WORDS = "{text} it was {mask}.", "{text} it was", ["bad", "good"]
CASES = {
    "masked bert": ("bert", MASKED, "AutoModelForMaskedLM"),
    "masked roberta": ("roberta", MASKED, "AutoModelForMaskedLM"),
    "causal gpt2": ("gpt2", CAUSAL, "AutoModelForCausalLM"),
    "causal llama": ("llama", CAUSAL, "AutoModelForCausalLM"),
    "head bert": ("bert", None, "AutoModelForSequenceClassification"),
    "head roberta": ("roberta", None, "AutoModelForSequenceClassification"),
    "head gpt2": ("gpt2", None, "AutoModelForSequenceClassification"),
    "language gpt2": ("gpt2", None, "AutoModelForCausalLM"),
    "language llama": ("llama", None, "AutoModelForCausalLM"),
}


def build(folder, prompt=None, language=False, length=None, words=WORDS):
    return network.build((), 2, str(folder), prompt, length, language, words * bool(prompt))


def ids(model, text):
    return [int(one) for one in model.tokenizer([text])[0] if one != PADDING]


def plain_outputs(plain, tokenizer, case, text):
    """One text at a time, as the libraries' own examples do it."""
    if case.startswith("language"):
        row = torch.tensor([[0, *tokenizer(text)["input_ids"], 0]])
        return [plain(input_ids=row, labels=row).loss.item() / math.log(2)]
    filled = (CASES[case][1] or "{text}").format(text=text, mask=tokenizer.mask_token)
    row = tokenizer(filled, return_tensors="pt")["input_ids"]
    logits = plain(input_ids=row).logits[0].detach()
    if case.startswith("head"):
        return logits.tolist()
    slot = row[0].tolist().index(tokenizer.mask_token_id) if case.startswith("masked") else -1
    words = [tokenizer(f" {one}", add_special_tokens=False)["input_ids"][0] for one in WORDS]
    return logits[slot, words].tolist()


@pytest.mark.filterwarnings("ignore:`lora_bias=True` was passed")
@pytest.mark.parametrize("case", CASES)
def test_outputs_are_those_of_transformers_and_peft(case, bases, tmp_path):
    family, prompt, loader = CASES[case]
    model = build(bases[family], prompt, case.startswith("language"))
    plain = getattr(transformers, loader).from_pretrained(bases[family]).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(bases[family])
    x, weights = model.tokenizer(TEXTS), np.random.default_rng(0).normal(0, 0.3, model.size)
    untuned, tuned = (model.certified_outputs(one, x) for one in (0 * weights, weights))
    wanted = [plain_outputs(plain, tokenizer, case, text) for text in TEXTS]
    np.testing.assert_allclose(untuned, 0 if case.startswith("head") else wanted, atol=1e-5)

    for name, content in model.adapter(weights).items():
        (tmp_path / name).write_bytes(content)
    adapted = PeftModel.from_pretrained(plain, tmp_path)
    wanted = [plain_outputs(adapted, tokenizer, case, text) for text in TEXTS]
    np.testing.assert_allclose(tuned, wanted, atol=1e-5)
    assert np.abs(tuned - untuned).max() > 0.05
    # Neither peft's twin nor our hooks may leave anything on the shared base.
    model.verify_adapter(weights, x)
    np.testing.assert_allclose(model.module(0 * weights)(torch.tensor(x)).detach(), untuned)


@pytest.mark.parametrize("case", ["masked bert", "head roberta", "language llama"])
def test_the_gradient_in_parts_is_the_slope(case, bases, monkeypatch):
    monkeypatch.setattr(network, "BATCH_TOKENS", 20)
    family, prompt, _ = CASES[case]
    model = build(bases[family], prompt, case.startswith("language"))
    x, rng = model.tokenizer(TEXTS), np.random.default_rng(0)
    assert len([*model.batches(x)]) > 1
    weights, step = rng.normal(0, 0.2, model.size), rng.normal(0, 0.002, model.size)
    factors = torch.tensor([1.0, -2, 3, 0.5])

    def objective(outputs):
        return (outputs[0, :, 0] ** 2 * factors).sum()

    ends = [torch.tensor(model.certified_outputs(weights + at * step, x)[None]) for at in (1, -1)]
    found = model.backward(None)(torch.tensor(weights)[None], torch.tensor(x)[None], objective)
    slope = (objective(ends[0]) - objective(ends[1])).item() / 2
    assert found[0].numpy() @ step == pytest.approx(slope, rel=0.02)


def test_a_text_is_cut_and_its_prompt_is_not(bases):
    model = build(bases["bert"], "red {text} it was {mask}.", length=10)
    tokens = model.tokenizer.own.convert_ids_to_tokens(ids(model, "cat dog blue green cat"))
    assert " ".join(tokens) == "[CLS] red cat dog blue it was [MASK] . [SEP]"
    assert "1 of 2 texts are cut off at 10" in model.tokenizer.remarks(["cat", "cat " * 4])
    assert "1 of 2 texts consist mostly" in build(bases["bert"]).tokenizer.remarks(["cat", "x y z"])


def test_a_language_model_reads_from_start_to_end(bases):
    model = build(bases["gpt2"], language=True, length=4)
    cat = ids(model, " cat")[1]
    assert [ids(model, " cat" * count) for count in (0, 2, 3)] == [
        [0, 0],
        [0, cat, cat, 0],
        [0, cat, cat, cat],
    ]
    assert model.texts(np.zeros(model.size), model.tokenizer(["", " cat" * 9])).tokens.tolist() == [
        1,
        3,
    ]
    assert model.tokenizer.remarks(["", " cat"]) == ""


@pytest.mark.parametrize(
    ("family", "prompt", "spelled"),
    [("gpt2", None, "<|endoftext|>"), ("roberta", MASKED, "<mask>"), ("bert", MASKED, "[MASK]")],
)
def test_special_tokens_and_slots_in_a_text_are_text(family, prompt, spelled, bases):
    model = build(bases[family], prompt, language=not prompt)
    special = model.tokenizer.own.convert_tokens_to_ids(spelled)
    usual = ids(model, "cat").count(special)
    assert ids(model, f"{spelled}{{mask}}").count(special) == usual


@pytest.mark.parametrize(
    ("family", "arguments", "message"),
    [
        ("bert", {"prompt": CAUSAL}, "its prompt needs {mask}"),
        ("gpt2", {"prompt": MASKED}, "remove {mask}"),
        ("bert", {"language": True}, "gives a text no probability"),
        ("gpt2", {"prompt": CAUSAL, "words": ["good", "goodish"]}, "'goodish' is no single token"),
        ("bert", {"prompt": MASKED, "words": ["good", "awful"]}, "'awful' is no single token"),
        ("bert", {"prompt": MASKED, "words": ["good", "Good"]}, "are the same token"),
        ("bert", {"prompt": "{text} [MASK] {mask}"}, "spells out"),
        ("bert", {"prompt": MASKED, "length": 6}, "leaves no room"),
        ("gpt2", {"language": True, "length": 35}, "at most 34 tokens"),
        ("roberta", {"length": 33}, "at most 32 tokens"),
    ],
)
def test_refusals(family, arguments, message, bases):
    with pytest.raises(InputError, match=message):
        build(bases[family], **arguments)


def edited(base, folder, **settings):
    shutil.copytree(base, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | settings))
    return folder


def test_a_model_too_large_is_refused_before_it_is_built(bases, tmp_path):
    huge = edited(bases["llama"], tmp_path / "huge", hidden_size=2**20, head_dim=2**19)
    with pytest.raises(InputError, match="too large for the memory"):
        build(huge, language=True)
    with (huge / "model.safetensors").open("r+b") as file:
        file.truncate(2**42)
    with pytest.raises(InputError, match=r"its weights take 4,398\.0 GB"):
        encoder_files.locate(str(huge))


def test_a_model_that_looks_ahead_is_refused(bases, tmp_path):
    with pytest.raises(InputError, match="looks ahead"):
        build(edited(bases["llama"], tmp_path / "both", is_causal=False), language=True)


def test_a_model_that_reads_its_padding_is_refused(bases, tmp_path):
    shutil.copytree(bases["bert"], tmp_path / "fourier")
    config = transformers.FNetConfig(vocab_size=15, **tiny.COMMON)
    transformers.FNetForMaskedLM(config).save_pretrained(tmp_path / "fourier")
    model = build(tmp_path / "fourier", MASKED)
    with pytest.raises(InputError, match="than in a batch"):
        model.verify_adapter(np.zeros(model.size), model.tokenizer(["red cat", "cat", "red dog"]))


def test_a_prompt_needs_the_models_own_head(bases, tmp_path):
    shutil.copytree(bases["bert"], tmp_path / "body")
    transformers.AutoModel.from_pretrained(bases["bert"]).save_pretrained(tmp_path / "body")
    with pytest.raises(InputError, match="leave out the prompt"):
        build(tmp_path / "body", MASKED)


def test_a_models_own_code_is_not_run(bases, tmp_path):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    folder = edited(bases["gpt2"], tmp_path / "own", model_type="own", auto_map=classes)
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="cannot be loaded"):
        build(folder, language=True)
    assert not (tmp_path / "ran").exists()


def test_no_row_is_scored_twice(monkeypatch):
    kept, scored = {}, []

    def scoring(x):
        scored.extend(x[:, 0].tolist())
        yield from ((np.array([at]), 10 * x[[at]]) for at in reversed(range(len(x))))

    def outputs(weight, *rows):
        x = np.array(rows)[:, None]
        assert (memory.outputs(kept, np.array([weight]), x, scoring) == 10 * x).all()

    outputs(0.0, 3, 1, 3)
    outputs(-0.0, 1, 2, 3)
    outputs(1.0, 3)
    assert scored == [3, 1, 2, 3]
    monkeypatch.setattr(memory, "MOST_BYTES", 0)
    outputs(2.0, 5)
    outputs(1.0, 3, 4)
    assert len(kept) == 4
    assert scored[4:] == [5, 4]
