"""Fine-tuning: a training step against peft's LoRA, or SubLoRA's bound for a tuned language model.

python bench/fine_tuning.py step texts.csv --model distilbert/distilgpt2
python bench/fine_tuning.py sublora texts.csv --folder tuned
"""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers
from peft import LoraConfig, PeftModel, get_peft_model
from timing import interleaved

from slicebound.features.encoder_files import locate
from slicebound.projections import kronecker
from slicebound.projections.subspace import Subspace
from slicebound.records import Points
from slicebound.training.recipe import Recipe
from slicebound.training.task import Task
from slicebound.tuning import descent, network, tokens

BATCH, D = 16, 4096
SMOOTHINGS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


def step(texts: list[str], name: str, prompt: str | None) -> None:
    """On one batch of texts of like length. LoRA has peft's default layers, and no dropout."""
    words = ["terrible", "great"] * bool(prompt)
    model = network.build((), 2, str(locate(name)), prompt, None, not prompt, words)
    x = model.tokenizer(texts[: 16 * BATCH])
    x = x[np.argsort(tokens.lengths(x))[8 * BATCH : 9 * BATCH]]
    y, rng = np.arange(BATCH) % 2, np.random.default_rng(0)
    subspace = Subspace("kronecker", kronecker.sample(rng, model.size, D), model.size, D)

    def ours() -> None:
        task = Task(model, subspace, Points.of(x, y)[None], [rng])
        descent.tune(task, Recipe(1, BATCH, 0.1), steps=1)

    loader = transformers.AutoModelForMaskedLM if prompt else transformers.AutoModelForCausalLM
    lora = get_peft_model(loader.from_pretrained(name, dtype=torch.float32), LoraConfig(r=8)).eval()
    optimizer = torch.optim.Adam([one for one in lora.parameters() if one.requires_grad])
    ids = torch.tensor(x[:, : tokens.lengths(x).max()]).long()
    mask = ids != tokens.PADDING
    given = {"input_ids": ids.where(mask, model.base.network.config.pad_token_id)}

    def theirs() -> None:
        if prompt:
            logits = lora(**given, attention_mask=mask).logits
            at_mask = logits[ids == model.tokenizer.own.mask_token_id][:, model.words]
            loss = torch.nn.functional.cross_entropy(at_mask, torch.tensor(y))
        else:
            loss = lora(**given, attention_mask=mask, labels=ids.where(mask, -100)).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    took = interleaved({"slicebound": ours, "LoRA": theirs}, rounds=5)
    print(f"{ids.shape[1]} tokens a row, CPU seconds a step: {took}")
    print(f"ratio: {took['slicebound'] / took['LoRA']:.2f}")


@torch.no_grad()
def sublora(texts: list[str], folder: Path, sample: int) -> None:
    """R + Δ√((K + log(G/δ))/(2n)), with every token smoothed, and Δ = log₂(1 + (1 − α)V/α).

    It gets our code length K and G, and the best α for nothing. R is estimated on a sample.
    """
    certificate = json.loads((folder / "certificate.json").read_text())
    name = certificate["experiment"]["model"]["model"]
    base = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    model: Any = PeftModel.from_pretrained(base, folder / "adapter")
    tokenizer, alpha, costs = transformers.AutoTokenizer.from_pretrained(name), SMOOTHINGS, []
    smoothing, vocabulary = torch.tensor(alpha)[:, None], base.config.vocab_size
    for text in np.random.default_rng(0).permutation(texts)[:sample].tolist():
        ids = [tokenizer.bos_token_id, *tokenizer(text)["input_ids"], tokenizer.eos_token_id]
        chances = model(input_ids=torch.tensor([ids[:-1]])).logits[0].softmax(dim=1)
        own = chances[range(len(ids) - 1), ids[1:]]
        costs.append(-torch.log2((1 - smoothing) * own + smoothing / vocabulary).mean(dim=1))
    paid = certificate["nats"] + math.log(certificate["options"] / certificate["delta"])
    means, errors = np.mean(costs, axis=0), np.std(costs, axis=0) / math.sqrt(len(costs))
    for one, mean, error in zip(alpha, means, errors, strict=True):
        width = math.log2(1 + (1 - one) * vocabulary / one)
        bound = mean + width * math.sqrt(paid / (2 * certificate["n"]))
        print(f"alpha {one}: measured {mean:.2f} ± {error:.2f}, bound {bound:.2f}")
    print(f"slicebound: {certificate['value']:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["step", "sublora"])
    parser.add_argument("data", type=Path, help="a CSV file with a column named text")
    parser.add_argument("--model", default="distilbert/distilgpt2")
    parser.add_argument("--prompt", help="for a masked model; its words are terrible and great")
    parser.add_argument("--folder", type=Path, help="what `slicebound tune` wrote for that file")
    parser.add_argument("--sample", type=int, default=1000)
    options = parser.parse_args()
    texts = pd.read_csv(options.data)["text"].tolist()
    torch.set_num_threads(1)
    if options.what == "step":
        step(texts, options.model, options.prompt)
    else:
        sublora(texts, options.folder, options.sample)


if __name__ == "__main__":
    main()
