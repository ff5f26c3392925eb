"""The model in a certificate's folder, as a torch module that takes unscaled inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from slicebound.certificates import folder as folders
from slicebound.certificates.folder import Folder, array
from slicebound.certificates.inputs import read_inputs
from slicebound.certificates.parts import Parts
from slicebound.data.dataset import Inputs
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
        arrays, self.certificate = parts.folder.arrays, parts.folder.certificate
        self.class_names = self.certificate.class_names
        weights: Array = array(arrays, "weights", (parts.model.size,)).astype(parts.model.dtype)
        self.network = parts.model.module(weights)
        self.dtype = torch.from_numpy(weights).dtype
        self.tokens = self.certificate.config.data.traits.tokens
        for name in ("center", "scale"):
            shared = np.shape(arrays.get(name, ())) == (1,)
            values = array(arrays, name, (1,) if shared else self.certificate.input_shape)
            self.register_buffer(name, torch.tensor(values, dtype=torch.float64))
        self.encoder = parts.encoder
        each_row = getattr(parts.model.for_learner(), "activations", parts.model.size)
        self.batch_rows = max(2, BATCH_VALUES // each_row)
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

    def read(self, path: str | Path, sheet: str | None = None) -> Inputs:
        """A file's rows, with categories encoded as in training and nothing scaled."""
        return read_inputs(self.certificate, Path(path), sheet)

    def predict(self, source: str | Path | Inputs) -> list[Prediction]:
        """A class name or a number for each row of a file.

        It is None for a row that `missing: drop` leaves out, or whose outputs are not finite.
        """
        inputs = source if isinstance(source, Inputs) else self.read(source)
        outputs = self.outputs(self.prepared(inputs.x, inputs.text))
        names = self.class_names
        found = [names[at] for at in outputs.argmax(axis=1)] if names else outputs[:, 0].tolist()
        places = np.arange(len(found)) if inputs.used is None else np.flatnonzero(inputs.used)
        result: list[Prediction] = [None] * len(found if inputs.used is None else inputs.used)
        for place, one, own in zip(places, found, outputs, strict=True):
            result[place] = one if np.isfinite(own).all() else None
        return result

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
        """`head` for a whole table."""
        size, starts = self.batch_rows, range(0, len(prepared), self.batch_rows)
        parts = [self.head(self._tensor(prepared[start : start + size])) for start in starts]
        return torch.cat(parts).double().cpu().numpy()

    def _tensor(self, values: Array) -> torch.Tensor:
        dtype = self.dtype if values.dtype.kind == "f" else None
        return torch.tensor(values, dtype=dtype, device=self.center.device)

    def _check_shape(self, shape: Sequence[int]) -> None:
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
