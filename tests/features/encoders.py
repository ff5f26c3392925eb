"""Tiny encoders with random weights, saved as the hub would serve them, and data for them."""

import numpy as np
import torch
import transformers
from PIL import Image

WORDS = ["red", "green", "blue", "cat", "dog", "bird", "a", "the"]
SMALL = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}


def unit(vectors):
    return vectors / np.sqrt(np.mean(vectors**2, axis=1, keepdims=True))


def save_text_encoder(folder, seed=0, **saving):
    torch.manual_seed(seed)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    config = transformers.BertConfig(
        vocab_size=len(tokens), hidden_size=8, max_position_embeddings=16, **SMALL
    )
    model = transformers.BertModel(config).eval()
    tokenizer = transformers.BertTokenizer({token: place for place, token in enumerate(tokens)})
    model.save_pretrained(folder, **saving)
    tokenizer.save_pretrained(folder)
    return model, tokenizer


def save_sentence_encoder(folder, pooling="max"):
    """With a limit of 8 tokens, a prompt, and a further layer."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    save_text_encoder(folder)
    first = modules.Transformer(str(folder), max_seq_length=8)
    layers = [first, modules.Pooling(8, pooling), modules.Dense(8, 6), modules.Normalize()]
    model = SentenceTransformer(
        modules=layers, prompts={"query": "the "}, default_prompt_name="query", device="cpu"
    )
    # The weights are mapped from the file that is about to be replaced.
    model.load_state_dict(
        {key: one.clone() for key, one in model.state_dict().items()}, assign=True
    )
    model.save(str(folder), create_model_card=False)
    return model


def save_image_encoder(folder, kind="vit"):
    torch.manual_seed(0)
    if kind == "vit":
        config = transformers.ViTConfig(hidden_size=8, image_size=16, patch_size=8, **SMALL)
        # As on the hub, it is saved with a classifier and without the pooler.
        model = transformers.ViTForImageClassification(config)
    else:
        config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
        model = transformers.ResNetForImageClassification(config)
    model.save_pretrained(folder)
    transformers.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)
    return model.base_model.eval()


def write_texts(path, rows=40, seed=0):
    """A text's class is the animal in it."""
    rng = np.random.default_rng(seed)
    animals = rng.choice(["cat", "dog"], rows)
    texts = [" ".join([one, *rng.choice(WORDS[:3], rng.integers(2, 9))]) for one in animals]
    lines = [f"{text},{animal}" for text, animal in zip(texts, animals, strict=True)]
    path.write_text("\n".join(["words,animal", *lines]))
    return texts


def write_pictures(folder, each=6, seed=0):
    rng = np.random.default_rng(seed)
    for name in ("dark", "light"):
        (folder / name).mkdir(parents=True)
        for number in range(each):
            pixels = rng.integers(100, size=(20 + number, 30, 3)) + 150 * (name == "light")
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")
