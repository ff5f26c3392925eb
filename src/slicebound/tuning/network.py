"""A pretrained transformer as a network, whose weights are what tuning adds to it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from slicebound.claims.texts import Texts
from slicebound.errors import InputError
from slicebound.features import probes
from slicebound.models.model import Judge
from slicebound.models.network import Backward, Network, Objective
from slicebound.models.placement import use_full_precision
from slicebound.records import Array, Arrays, Checkpoint, Points, Progress
from slicebound.tuning import adapter, base, memory
from slicebound.tuning.base import Reading
from slicebound.tuning.shifts import pieces_of, shifted
from slicebound.tuning.tokens import PADDING, Tokenizer, lengths

# The most tokens that are run at once, and the most logits. They bound the memory.
BATCH_TOKENS, BATCH_LOGITS = 768, 2**24
GPU_FACTOR = 8
# How far peft's outputs may be from ours, as a share of the largest.
ROUNDING = 1e-4

RowLoss = Callable[[torch.Tensor, Array], torch.Tensor]
"""Each row's loss (batch,), from a batch's outputs and the places of its rows."""


class Pretrained(Network):
    """It outputs a logit for each class, or as a language model a text's bits a token.

    All members share the one frozen base. Rows of like length are run together, and a row's
    outputs depend on its batch only through rounding.
    """

    # So that w0 + Θw′ is the same in float32, however it was summed.
    dtype = np.float64
    tokens = one_at_a_time = True
    stack = None

    def __init__(self, folder: Path, tokenizer: Tokenizer, classes: int, words: list[str]) -> None:
        self.tokenizer, self.reading = tokenizer, tokenizer.reading
        self.words = tokenizer.of_words(words)
        self.base = base.load(folder, self.reading, classes)
        self.pieces = pieces_of(self.base, self.reading)
        config, rows = self.base.network.config, self.base.network.get_input_embeddings().weight
        if max(tokenizer.own.get_vocab().values()) >= len(rows):
            raise InputError("The model's tokenizer has tokens that the model lacks.")
        if getattr(config, "pad_token_id", None) not in range(len(rows)):
            config.pad_token_id = tokenizer.start or 0
        self.vocabulary = len(rows)
        if self.reading is Reading.EVERY_TOKEN:
            self.vocabulary = len(self.base.network.get_output_embeddings().weight)
        self.checkpoint = Checkpoint()
        self._worked: Callable[[int], None] = lambda tokens: None
        super().__init__(partial(Shifted, self), (tokenizer.length,))

    def work_at(self, x: Array) -> tuple[int, int]:
        """The `activations` and the `products` for an average one of these rows."""
        network, tokens = self.base.network, float(lengths(x).mean())
        head = self.vocabulary * self.pieces[0].inputs * (self.reading is not Reading.HEAD)
        body = network.base_model.num_parameters(exclude_embeddings=True)
        reads = tokens - 1 if self.reading is Reading.EVERY_TOKEN else 1
        return round(self.size * tokens), round(body * tokens + head * reads)

    @property
    def activations(self) -> int:
        return self.size

    def move(self, device: str, x: Array) -> str:
        use_full_precision()
        self.device = torch.device(device)
        try:
            self.base.network.to(device)
        except torch.OutOfMemoryError:
            raise InputError("The model is too large for the GPU's memory.") from None
        return device

    def run(self, weights: torch.Tensor, x: Array) -> torch.Tensor:
        """The outputs (batch, outputs) of one batch, with the weights (D,) or (batch, D)."""
        counts, network = lengths(x), self.base.network
        ids = torch.tensor(x[:, : counts.max()], dtype=torch.int64).to(self.device)
        mask = ids != PADDING
        ids = torch.where(mask, ids, network.config.pad_token_id)
        with shifted(network, self.pieces, torch.atleast_2d(weights).to(self.device).float()):
            if self.reading is Reading.HEAD:
                return network(input_ids=ids, attention_mask=mask.long()).logits
            if self.reading is not Reading.EVERY_TOKEN:
                return self._logits(ids, mask, self._slots(x, counts))[:, self.words]
            rows, places = np.nonzero(x[:, 1:] != PADDING)
            logits = self._logits(ids[:, :-1], mask[:, :-1], (rows, places))
        nats = nn.functional.cross_entropy(logits, ids[rows, places + 1], reduction="none")
        total = nats.new_zeros(mask[:, 1:].shape).masked_scatter(mask[:, 1:], nats).sum(dim=1)
        return (total / mask[:, 1:].sum(dim=1) / math.log(2))[:, None]

    def _slots(self, x: Array, counts: Array) -> tuple[Array, Array]:
        is_mask = x == self.tokenizer.own.mask_token_id
        return np.arange(len(x)), is_mask.argmax(1) if self.reading is Reading.MASK else counts - 1

    def _logits(
        self, ids: torch.Tensor, mask: torch.Tensor, places: tuple[Array, Array]
    ) -> torch.Tensor:
        """At these (rows, positions) alone, since the last layer is by far the widest."""
        network = self.base.network
        last = network.get_output_embeddings()
        with last.register_forward_pre_hook(lambda _, given: (given[0][places][None],)):
            return network(input_ids=ids, attention_mask=mask.long()).logits[0]

    def batches(self, x: Array) -> Iterator[Array]:
        """The places of rows of like length, the longest first."""
        counts, most = lengths(x), BATCH_TOKENS
        if self.reading is Reading.EVERY_TOKEN:
            most = min(most, BATCH_LOGITS // self.vocabulary)
        most *= 1 if self.device.type == "cpu" else GPU_FACTOR
        order = np.argsort(-counts, kind="stable")
        while len(order):
            size = max(1, most // int(counts[order[0]]))
            yield order[:size]
            order = order[size:]

    def gradients(self, weights: torch.Tensor, x: Array, loss: RowLoss) -> tuple[Array, Array]:
        """Each row's loss (m,) at the weights (D,), and its gradient (m, D)."""
        losses, slopes = np.empty(len(x)), np.empty((len(x), self.size), np.float32)
        for places in self.batches(x):
            copies = weights.detach().float().repeat(len(places), 1).requires_grad_()
            own = loss(self.run(copies, x[places]), places)
            slopes[places] = torch.autograd.grad(own.sum(), copies)[0].cpu().numpy()
            losses[places] = own.detach().cpu().numpy()
            self._worked(2 * int(lengths(x[places]).sum()))
        return losses, slopes

    def backward(self, like: torch.Tensor, randomness: str = "different") -> Backward:
        """The outputs come first, so that a large batch can be taken in parts."""

        def gradient(weights: torch.Tensor, x: torch.Tensor, objective: Objective) -> torch.Tensor:
            rows = x[0].cpu().numpy()
            with torch.no_grad():
                outputs = self.in_batches(weights[0], rows)
            self._worked(int(lengths(rows).sum()))
            slopes = torch.autograd.grad(objective(outputs.requires_grad_()[None]), outputs)[0]
            found = self.gradients(weights[0], rows, lambda own, at: (own * slopes[at]).sum(dim=1))
            return torch.from_numpy(found[1].sum(axis=0))[None].to(weights)

        return gradient

    def in_batches(self, weights: torch.Tensor, x: Array) -> torch.Tensor:
        batches = [*self.batches(x)]
        outputs = torch.cat([self.run(weights, x[places]) for places in batches])
        return outputs[np.argsort(np.concatenate(batches))]

    def certified_outputs(self, weights: Array, x: Array) -> Array:
        weights = weights.astype(np.float32)

        def scoring(rows: Array) -> Iterator[tuple[Array, Array]]:
            for places in self.batches(rows):
                yield places, self.run(torch.from_numpy(weights), rows[places]).cpu().numpy()
                self._worked(int(lengths(rows[places]).sum()))
                self.checkpoint.save()

        return memory.outputs(self.checkpoint.arrays, weights, x, scoring).astype(np.float64)

    def logits(self, weights: Array, points: Points) -> Array:
        rows = np.broadcast_to(points.rows, (len(weights), points.shape[-1]))
        members = map(self.certified_outputs, weights, (points.pool_x[own] for own in rows))
        return np.stack([*members]).transpose(2, 0, 1)

    def verify(
        self, member_weights: Callable[[int], Array], samples: Points, losses: Array, loss: Judge
    ) -> None:
        if np.isfinite(weights := member_weights(0)).all():
            self.verify_adapter(weights, samples.pool_x)

    def verify_adapter(self, weights: Array, x: Array) -> None:
        """Raise unless peft, given a row alone, has the outputs that it gets here in a batch.

        The shortest and the longest of the rows x are tried, so that one is padded the most.
        """
        x = x[[lengths(x).argmin(), lengths(x).argmax()]]
        plain, found = adapter.loaded(self.base, self.adapter(weights)), []
        for row, count, slot in zip(x, lengths(x), self._slots(x, lengths(x))[1], strict=True):
            ids = torch.tensor(row[:count], dtype=torch.int64).to(self.device)
            logits = plain(input_ids=ids[None]).logits[0].detach()
            if self.reading is Reading.EVERY_TOKEN:
                logits = nn.functional.cross_entropy(logits[:-1], ids[1:])[None] / math.log(2)
            found.append((logits[slot, self.words] if self.words else logits).cpu().numpy())
        own = self.run(torch.from_numpy(weights), x).cpu().numpy()
        if not np.allclose(found, own, 0, ROUNDING * max(1, np.abs(own).max()), equal_nan=True):
            raise InputError(
                "The model gives other outputs as a peft adapter, one text at a time, than in a "
                "batch here, so nothing about it can be certified. Choose another model."
            )

    def follow(self, checkpoint: Checkpoint, progress: Progress, x: Array, passes: float) -> None:
        """After a restart, progress is a share of the work that was left."""
        known, self.checkpoint = self.scores(), checkpoint
        self.recall(known)
        done = checkpoint.arrays.setdefault("tokens", np.zeros(1))
        before, total = float(done[0]), passes * float(lengths(x).mean())

        def worked(tokens: int) -> None:
            done[0] += tokens
            progress(min(1, (done[0] - before) / max(1, total - before)))

        self._worked = worked

    def scores(self) -> Arrays:
        kept = self.checkpoint.arrays
        return {key: kept[key] for key in kept if key.startswith(memory.PREFIX)}

    def recall(self, scores: Arrays) -> None:
        self.checkpoint.arrays.update(scores | self.checkpoint.arrays)

    def probe_inputs(self) -> Array:
        return self.tokenizer([*probes.TEXTS])

    def texts(self, weights: Array, x: Array) -> Texts:
        untuned, tuned = (self.certified_outputs(one, x)[:, 0] for one in (0 * weights, weights))
        return Texts(untuned, tuned, lengths(x) - 1, self.vocabulary)

    def adapter(self, weights: Array) -> dict[str, bytes]:
        return adapter.files(self.base, self.reading, self.pieces, weights)


class Shifted(nn.Module):
    """One member, which takes rows of tokens. The base is shared, and so none of its parts."""

    def __init__(self, model: Pretrained) -> None:
        super().__init__()
        self.model = model
        self.weights = nn.Parameter(torch.zeros(sum(one.size for one in model.pieces)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.model.in_batches(self.weights, x.cpu().numpy()).to(self.weights.device)


def build(
    input_shape: tuple[int, ...],
    classes: int,
    model: str,
    prompt: str | None,
    max_length: int | None,
    language: bool,
    words: list[str],
) -> Pretrained:
    folder = Path(model)
    return Pretrained(folder, Tokenizer(folder, prompt, max_length, language), classes, words)
