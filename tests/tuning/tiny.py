"""Tiny language models with random weights, saved as the hub would serve them, and texts."""

import csv

import numpy as np
import torch
import transformers
from tokenizers import pre_tokenizers

WORDS = ["red", "green", "blue", "cat", "dog", "it", "was", "good", "bad"]
BLOCKS = {"num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
COMMON = {"hidden_size": 16, "max_position_embeddings": 34, "initializer_range": 0.2, **BLOCKS}


def byte_pairs(*special):
    """Every byte, and each of `WORDS` after a space."""
    vocabulary, merges = [*special, *sorted(pre_tokenizers.ByteLevel.alphabet())], []
    for word in (f"Ġ{one}" for one in WORDS):
        for end in range(2, len(word) + 1):
            if word[:end] not in vocabulary:
                vocabulary.append(word[:end])
                merges.append((word[: end - 1], word[end - 1]))
    return {"vocab": {token: place for place, token in enumerate(vocabulary)}, "merges": merges}


def save(folder, family, seed=0):
    """`gpt2` and `llama` are causal, and the second has no biases. The others are masked."""
    torch.manual_seed(seed)
    if family in ("gpt2", "llama"):
        tokenizer = transformers.GPT2Tokenizer(**byte_pairs("<|endoftext|>"))
        sizes = {"vocab_size": len(tokenizer), "bos_token_id": 0, "eos_token_id": 0}
        config = transformers.LlamaConfig(**sizes, **COMMON)
        if family == "gpt2":
            shape = {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 34}
            config = transformers.GPT2Config(**sizes, **shape, initializer_range=0.2)
        model = transformers.AutoModelForCausalLM.from_config(config)
    else:
        if family == "roberta":
            pairs = byte_pairs("<s>", "<pad>", "</s>", "<unk>", "<mask>")
            mask = transformers.AddedToken("<mask>", lstrip=True, special=True)
            tokenizer = transformers.RobertaTokenizer(**pairs, mask_token=mask)
        else:
            tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", *WORDS]
            tokenizer = transformers.BertTokenizer({one: at for at, one in enumerate(tokens)})
        config = transformers.AutoConfig.for_model(family, vocab_size=len(tokenizer), **COMMON)
        model = transformers.AutoModelForMaskedLM.from_config(config)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def write_texts(path, rows=200, seed=0):
    """A text's class is the animal in it. Returns the texts and their classes."""
    rng = np.random.default_rng(seed)
    animals = rng.choice(["cat", "dog"], rows).tolist()
    texts = [" ".join(["", *rng.choice(WORDS[:3], rng.integers(5, 12)), one]) for one in animals]
    texts = [f"a{text}" for text in texts]
    with path.open("w", newline="") as file:
        rows = zip(range(rows), texts, animals, strict=True)
        csv.writer(file).writerows([("id", "text", "animal"), *rows])
    return texts, animals
