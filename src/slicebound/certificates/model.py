"""The model in a certificate's folder, as a torch module that takes unscaled inputs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from slicebound.certificates import folder as folders
from slicebound.certificates.folder import Folder, array
from slicebound.certificates.inputs import read_inputs
from slicebound.certificates.parts import Parts
from slicebound.data.dataset import Inputs
from slicebound.data.validation import MAX_ARRAY_VALUES, check_size
from slicebound.errors import InputError
from slicebound.features.encoder import Rows, features
from slicebound.records import Array

# The most numbers that the layers output for one batch.
BATCH_VALUES = 2**23

Texts = Sequence[str] | None
Prediction = str | float | None


class CertifiedModel(nn.Module):
    """The certified network behind its scaling and encoder. Training it voids the certificate.

    Attributes:
        certificate: the fields of certificate.json, as they are claimed. `check` verifies them.
        class_names: one for each output; none in a regression.
        network: the plain module, which takes scaled inputs, or their features.
    """

    center: torch.Tensor
    scale: torch.Tensor

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        arrays, self.certificate = parts.folder.arrays, parts.certificate
        self.class_names = self.certificate.class_names
        weights: Array = array(arrays, "weights", (parts.model.size,)).astype(parts.model.dtype)
        self.network = parts.model.module(weights)
        self.dtype = torch.from_numpy(weights).dtype
        self.tokens = self.certificate.config.data.traits.tokens
        for name in ("center", "scale"):
            shared = np.shape(arrays.get(name, ())) == (1,)
            values = array(arrays, name, (1,) if shared else self.certificate.input_shape)
            self.register_buffer(name, torch.tensor(values, dtype=torch.float64))
        self.encoder, self.own_size = parts.encoder, parts.own_size
        each_row = getattr(parts.model.for_learner(), "activations", parts.model.size)
        self.batch_rows = 2 ** max(1, min(8, (BATCH_VALUES // each_row).bit_length() - 1))
        self.eval()

    def forward(self, x: torch.Tensor | None = None, text: Texts = None) -> torch.Tensor:
        """Logits (rows, classes), or predictions (rows, 1), for x (rows, *input_shape).

        A model of `text` takes that too, and needs no x if it has no other column. No gradient
        passes through an encoder.
        """
        x = torch.empty(len(text or ()), 0) if x is None else x
        if self.encoder:
            return self.head(self._tensor(self.prepared(x.detach().cpu().numpy(), text)))
        self._check_shape(x.shape)
        return self.head(x if self.tokens else ((x - self.center) / self.scale).to(self.dtype))

    def head(self, prepared: torch.Tensor) -> torch.Tensor:
        # A batch of one point is doubled, since a user's `squeeze()` would take its axis away.
        batch = torch.cat([prepared] * 2) if len(prepared) == 1 else prepared.clone()
        outputs = self.network(batch)[: len(prepared)]
        if self.certificate.config.model.name == "logistic":
            return torch.cat([torch.zeros_like(outputs), outputs], dim=1)
        return outputs

    def read(
        self,
        path: str | Path,
        sheet: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
    ) -> Inputs:
        """A file's rows, with categories encoded as in training and nothing scaled."""
        inputs = read_inputs(self.certificate, Path(path), sheet, separator, decimal)
        if inputs.used is None:
            return inputs
        values = len(inputs.x) * math.prod(self.certificate.input_shape)
        check_size(f"{path}, as one array,", values, MAX_ARRAY_VALUES, "values")
        return replace(inputs, x=inputs.x[:])

    def predict(self, source: str | Path | Inputs) -> list[Prediction]:
        """A class name or a number for each row of a file, which is encoded a part at a time.

        It is None for a row that `missing: drop` leaves out, or whose outputs are not finite.
        """
        names = self.class_names
        answers: list[Prediction] = []
        for outputs in self._outputs_by_part(source):
            found = (
                [names[at] for at in outputs.argmax(axis=1)] if names else outputs[:, 0].tolist()
            )
            finite = map(all, np.isfinite(outputs).tolist())
            answers += [one if sound else None for one, sound in zip(found, finite, strict=True)]
        return answers

    def scores(self, source: str | Path | Inputs) -> Array:
        """The softmax (rows, classes) of the logits, or NaN where `predict` gives None.

        A certificate covers the class with the highest score, and no other threshold.
        """
        outputs = np.concatenate([*self._outputs_by_part(source)])
        outputs[~np.isfinite(outputs).all(axis=1)] = np.nan
        return softmax(outputs, axis=1)

    def _outputs_by_part(self, source: str | Path | Inputs) -> Iterator[Array]:
        """For all rows of the file, with NaN in those that are not used."""
        inputs = (
            source if isinstance(source, Inputs) else read_inputs(self.certificate, Path(source))
        )
        used = np.ones(len(inputs.x), bool) if inputs.used is None else inputs.used
        shapes = self.certificate.input_shape, self.certificate.feature_shape
        size = max(1, BATCH_VALUES // max(map(math.prod, shapes)))
        for number, marks in enumerate(np.split(used, np.flatnonzero(used)[size::size])):
            part = slice(number * size, (number + 1) * size)
            outputs = np.full((len(marks), max(1, len(self.class_names))), np.nan)
            if marks.any():
                x = inputs.x.unread(part) if inputs.files else inputs.x[part]
                outputs[marks] = self.outputs(self.prepared(x, inputs.text and inputs.text[part]))
            yield outputs

    def prepared(self, x: Rows, text: Texts = None) -> Array:
        """What the network is given for these rows, computed as it was for training."""
        self._check_shape(x[:1].shape)
        scaled = (
            x if self.tokens else _Scaled(x, *(one.cpu().numpy() for one in self.buffers(False)))
        )
        if self.encoder is None:
            return scaled[:]
        if (text is None) == bool(self.certificate.config.data.traits.text):
            raise InputError("Give `text` to a model that was trained on text, and to no other.")
        encoded = features(self.encoder, scaled, text)
        if encoded.shape[1:] != self.certificate.feature_shape:
            raise InputError("The encoder's features do not have the shape that the network takes.")
        return encoded

    @torch.no_grad()
    def outputs(self, prepared: Array) -> Array:
        """`head` for a whole table. Batches have one size, since that decides how sums round."""
        parts = []
        for start in range(0, len(prepared), self.batch_rows):
            batch = prepared[start : start + self.batch_rows]
            filled = batch[np.arange(self.batch_rows) % len(batch)]
            parts.append(self.head(self._tensor(filled))[: len(batch)])
        return torch.cat(parts).double().cpu().numpy()

    def _tensor(self, values: Array) -> torch.Tensor:
        dtype = self.dtype if values.dtype.kind == "f" else None
        return torch.tensor(values, dtype=dtype, device=self.center.device)

    def _check_shape(self, shape: Sequence[int]) -> None:
        if self.own_size and len(shape) == 4:
            shape = (*shape[:2], *self.certificate.input_shape[1:])
        if tuple(shape[1:]) != self.certificate.input_shape:
            raise InputError(
                f"The model takes rows of shape {self.certificate.input_shape}, and these have "
                f"the shape {tuple(shape[1:])}."
            )


@dataclass(frozen=True)
class _Scaled:
    rows: Rows
    center: Array
    scale: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> Array:
        x = np.array(given := self.rows[part], np.promote_types(given.dtype, np.float32))
        x -= self.center
        x /= self.scale
        return x


def load_model(folder: str | Path | Folder, *, run_code: bool = False) -> CertifiedModel:
    """The model in a certificate's folder, in eval mode.

    A custom model is Python code, which is run only if `run_code` is true.
    """
    opened = folder if isinstance(folder, Folder) else folders.read(folder)
    return CertifiedModel(Parts(opened, run_code))
