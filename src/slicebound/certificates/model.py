"""The model in a certificate's folder, as a torch module that takes unscaled inputs."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax
from torch import nn

from slicebound.certificates import folder as folders
from slicebound.certificates.folder import Folder, array
from slicebound.certificates.inputs import read_inputs
from slicebound.certificates.parts import Parts
from slicebound.certificates.tuned import confirm_adapter
from slicebound.certificates.versions import named_on_failure
from slicebound.data.dataset import Inputs
from slicebound.data.validation import MAX_ARRAY_VALUES, check_size
from slicebound.errors import InputError
from slicebound.features import probes
from slicebound.features.encoder import Rows, Scaled, features, probed
from slicebound.features.probes import INPUTS, OUTPUTS
from slicebound.models.adapted import Adapted
from slicebound.models.network import trainable
from slicebound.models.regressor import Units
from slicebound.models.settling import BATCH_VALUES, TIE, batch_rows, in_even_batches, settled
from slicebound.records import Array, Arrays

Texts = Sequence[str] | None
Prediction = str | float | None


class CertifiedModel(nn.Module):
    """The certified network behind its scaling and encoder. Training it voids the certificate.

    Attributes:
        certificate: the fields of certificate.json, as they are claimed. `check` verifies them.
        class_names: one for each output; none in a regression, or for a language model.
        network: the plain module, which takes scaled inputs, or their features.
    """

    center: torch.Tensor
    scale: torch.Tensor

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        arrays, self.certificate = parts.folder.arrays, parts.certificate
        self.class_names = self.certificate.class_names
        weights: Array = array(arrays, "weights", (parts.model.size,)).astype(parts.model.dtype)
        self.network = parts.module(weights)
        self.dtype, self.tuned = torch.from_numpy(weights).dtype, None
        if isinstance(parts.model, Adapted):
            confirm_adapter(parts.folder, self.certificate, parts.model.adapter(weights))
            self.tuned = parts.model
        self.tokens = self.certificate.config.data.traits.tokens
        for name in ("center", "scale"):
            shared = np.shape(arrays.get(name, ())) == (1,)
            values = array(arrays, name, (1,) if shared else self.certificate.input_shape)
            self.register_buffer(name, torch.tensor(values, dtype=torch.float64))
        self.encoder, self.own_size = parts.encoder, parts.own_size
        each_row = getattr(parts.model.for_learner(), "activations", parts.model.size)
        self.batch_rows = batch_rows(each_row)
        # Format 1 counted the errors of the largest logit, as the network's own precision gave it.
        self.margin = TIE if self.class_names and self.certificate.format_version > 1 else 0
        is_built_in = not (self.tuned or "factory" in self.certificate.experiment["model"])
        self.in_float64 = bool(self.margin) and is_built_in
        self.eval()
        self._check_probes(arrays)

    def _check_probes(self, arrays: Arrays) -> None:
        """The folder's made-up rows must have the outputs that they had in training."""
        certificate, units = self.certificate, self.certificate.units or Units(0, 1)
        if self.encoder and (stored := arrays.get(f"encoder_{OUTPUTS}")) is not None:
            x = None
            if not certificate.config.data.traits.text:
                x = _probe(arrays, f"encoder_{INPUTS}", certificate.input_shape, self.tokens)
            _same_outputs("encoder", stored, probed(self.encoder, x))
        if (stored := arrays.get(OUTPUTS)) is not None:
            x = _probe(arrays, INPUTS, certificate.feature_shape, self.tokens and not self.encoder)
            pair = ((one - units.center) / units.scale for one in (stored, self.outputs(x)))
            _same_outputs("model", *pair)

    def forward(self, x: torch.Tensor | None = None, text: Texts = None) -> torch.Tensor:
        """Logits (rows, classes), or predictions (rows, 1), for x (rows, *input_shape).

        A model of `text` takes that too, and needs no x if it has no other column. No gradient
        passes through an encoder. Tied logits are made equal, so that `argmax` takes the first.
        """
        x = torch.empty(len(text or ()), 0) if x is None else x
        if self.encoder:
            return self.head(self._tensor(self.prepared(x.detach().cpu().numpy(), text)))
        self._check_shape(x.shape)
        return self.head(x if self.tokens else ((x - self.center) / self.scale).to(self.dtype))

    def head(self, prepared: torch.Tensor) -> torch.Tensor:
        outputs = self._run(self.network, prepared)
        if not self.margin:
            return outputs
        # `settling.settled`, with each logit's own gradient.
        values = outputs.detach()
        top = values.amax(dim=1, keepdim=True)
        tied = top - values < self.margin * top.abs().clamp(min=1)
        return torch.where(tied, top + (outputs - values), outputs)

    def _run(self, network: nn.Module, prepared: torch.Tensor) -> torch.Tensor:
        # A batch of one point is doubled, since a user's `squeeze()` would take its axis away.
        batch = torch.cat([prepared] * 2) if len(prepared) == 1 else prepared.clone()
        outputs = network(batch)[: len(prepared)]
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
        return [one for outputs in self._outputs_by_part(source) for one in self._answers(outputs)]

    def scores(self, source: str | Path | Inputs) -> Array:
        """The softmax (rows, classes) of the logits, or NaN where `predict` gives None.

        A certificate covers the class with the highest score, and no other threshold.
        """
        return self.predict_with_scores(source)[1]

    def predict_with_scores(self, source: str | Path | Inputs) -> tuple[list[Prediction], Array]:
        """`predict` and `scores`, from one pass through the encoder and the network."""
        outputs = np.concatenate([*self._outputs_by_part(source)])
        outputs[~np.isfinite(outputs).all(axis=1)] = np.nan
        return self._answers(outputs), softmax(outputs, axis=1)

    def _answers(self, outputs: Array) -> list[Prediction]:
        names = self.class_names
        found = [names[at] for at in outputs.argmax(axis=1)] if names else outputs[:, 0].tolist()
        finite = map(all, np.isfinite(outputs).tolist())
        return [one if sound else None for one, sound in zip(found, finite, strict=True)]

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
            yield settled(outputs, self.margin)

    def prepared(self, x: Rows, text: Texts = None) -> Array:
        """What the network is given for these rows, computed as it was for training."""
        self._check_shape(x[:1].shape)
        scaled = x if self.tokens else Scaled(x, *(at.cpu().numpy() for at in self.buffers(False)))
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
        """The network's outputs for a whole table, before any tie is settled."""
        if self.tuned:
            return self.tuned.certified_outputs(self.weights, prepared)
        network = copy.deepcopy(self.network).double() if self.in_float64 else self.network

        def of_batch(batch: Array) -> Array:
            x = self._tensor(batch)
            return self._run(network, x.double() if self.in_float64 else x).double().cpu().numpy()

        return in_even_batches(of_batch, prepared, self.batch_rows)

    @property
    def weights(self) -> Array:
        """Those that were trained, (D,)."""
        own = trainable(self.network).values()
        return nn.utils.parameters_to_vector(own).detach().cpu().numpy()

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


def _probe(arrays: Arrays, name: str, shape: tuple[int, ...], tokens: bool) -> Array:
    return array(arrays, name, (probes.ROWS, *shape), "i" if tokens else "f")


def _same_outputs(owner: str, stored: Array, found: Array) -> None:
    if not probes.agree(stored, found):
        raise InputError(
            f"The {owner} has changed: for the folder's made-up rows, it no longer gives the "
            "outputs that it gave when it was certified. Look for a library, or for weights "
            "outside the folder, that its code uses."
        )


def load_model(
    folder: str | Path | Folder, *, run_code: bool = False, model: str | Path | None = None
) -> CertifiedModel:
    """The model in a certificate's folder, in eval mode.

    A custom model is Python code, which is run only if `run_code` is true. `model` names a copy of
    a tuned model's base, if that has moved.
    """
    opened = folder if isinstance(folder, Folder) else folders.read(folder, model)
    with named_on_failure(opened.certificate):
        return CertifiedModel(Parts(opened, run_code))
