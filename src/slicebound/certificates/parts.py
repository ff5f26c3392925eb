"""Build what a certificate's experiment names. This is the only place that runs its code."""

import math
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property

import torch
from torch import nn

from slicebound import registry
from slicebound.certificates.experiment import Owner, TrainedCertificate
from slicebound.certificates.folder import MODEL, RECORD, Folder, inside
from slicebound.certificates.tuned import base_of
from slicebound.config.fields import Section
from slicebound.data.validation import MAX_ARRAY_VALUES, check_size, quoted
from slicebound.errors import InputError
from slicebound.features import encoder_files
from slicebound.features.custom import Custom
from slicebound.features.encoder import Encoder, build
from slicebound.models.custom import frozen
from slicebound.models.model import Model
from slicebound.models.modules import InUnits
from slicebound.models.network import Network
from slicebound.models.regressor import Regressor
from slicebound.records import Array, Selection
from slicebound.store.layout import under
from slicebound.usercode import functions

# The folder's format fixes how a custom model is built. See `models.custom.Blueprint`.
CONVENTIONS = 2


class Parts:
    def __init__(self, folder: Folder, run_code: bool) -> None:
        if not isinstance(folder.certificate, TrainedCertificate):
            raise InputError(
                f"{folder.path} holds no model. It certifies one that was trained elsewhere, so "
                "predict with that."
            )
        self.folder, self.run_code = folder, run_code
        self.certificate, self.config = folder.certificate, folder.certificate.config
        self.restored: dict[str, list[str]] = {}
        """The frozen numbers that the model's and the encoder's code builds otherwise here."""

    def selection(self, section: Section, exclude: frozenset[str] = frozenset()) -> Selection:
        """A section of the config as a part, whose factory is the folder's copy."""
        options = section.model_dump(exclude={"files", *exclude})
        if factory := options.get("factory"):
            file, _, function = factory.rpartition(":")
            options["factory"] = f"{self.folder.file(file)}:{function}"
            if not self.run_code:
                raise InputError(
                    f"{self.folder.path} needs its own Python code, {quoted(file)}, which could do "
                    "anything on this machine, so it was not run. Read the folder's code, and if "
                    "you trust it, add --run-code (in Python, run_code=True)."
                )
        return Selection(options.pop("name"), options)

    def workspace(self) -> AbstractContextManager[object]:
        """The code's relative paths start where they did in training."""
        project = inside(self.folder.path, self.certificate.project)
        return functions.workspace(project if project.is_dir() else self.folder.path.resolve())

    @cached_property
    def base(self) -> str:
        """The folder of a pretrained model."""
        return str(base_of(self.folder, self.certificate))

    @cached_property
    def encoder(self) -> Encoder | None:
        if tuned := self.config.pretrained:
            return build(tuned.tokens(self.base, self.config.data.is_language), ())
        if (section := self.config.features) is None:
            return None
        chosen = self.selection(section, frozenset({"threads", "revision"}))
        if name := chosen.options.get("model"):
            # It is the folder's own copy, so nothing is downloaded on a stranger's word.
            chosen.options["model"] = str(place := self.folder.file(name))
            for own in encoder_files.named(place):
                self.folder.file(f"{name}/{own}")
        if section.name != "custom":
            chosen.options["reading"] = self.certificate.reading
        with self.workspace():
            encoder = build(chosen, self.certificate.class_names, own_size=self.own_size)
        if isinstance(encoder, Custom) and "encoder" in self.certificate.frozen:
            self._restore("encoder", frozen.of_encoder(encoder.encode))
        return encoder

    def module(self, weights: Array) -> nn.Module:
        """The network with these weights (D,), and with the frozen numbers that were certified."""
        network, units = self.model.for_learner(), self.certificate.units
        if not (isinstance(network, Network) and "model" in self.certificate.frozen):
            return self.model.module(weights)
        module = network.module(weights, lambda one: self._restore("model", frozen.of_model(one)))
        return InUnits(module, units.center, units.scale).eval() if units else module

    def _restore(self, owner: Owner, tensors: frozen.Tensors) -> None:
        kept = under("frozen/", self.folder.arrays)
        if changed := frozen.restore(tensors, self.certificate.frozen[owner], kept, owner):
            self.restored[owner] = changed

    @property
    def own_size(self) -> bool:
        """Whether each picture reaches the encoder in its own size."""
        return getattr(self.config.data, "size", None) == "own"

    @cached_property
    def model(self) -> Model:
        certificate, chosen = self.certificate, self.selection(self.config.model)
        if tuned := self.config.pretrained:
            chosen = tuned.network(self.base, certificate.class_names)
        shapes = (certificate.input_shape, certificate.feature_shape)
        for shape in shapes:
            check_size(f"A row in {RECORD}", math.prod(shape), MAX_ARRAY_VALUES, "values")
        if not math.prod(shapes[1]) or bool(certificate.units) != self.config.data.is_regression:
            raise InputError(f"{RECORD} must give features, and either `class_names` or `units`.")
        arguments = (certificate.feature_shape, max(1, len(certificate.class_names)))
        if is_custom := "factory" in chosen.options:
            tokens = self.config.data.traits.tokens and not self.config.features
            chosen.options.update(tokens=tokens, conventions=CONVENTIONS)
        # A first build holds no numbers, so that a model of an absurd size takes no memory.
        is_real = is_custom or bool(tuned)
        with nullcontext() if is_real else torch.device("meta"), self.workspace():
            try:
                model = registry.build("model", chosen, *arguments)
            except RuntimeError as error:
                raise InputError(f"The model in {RECORD} cannot be built: {error}") from error
        if self.folder.arrays.get("weights", torch.empty(0)).shape != (model.size,):
            raise InputError(f"{MODEL} does not hold the model's {model.size:,} `weights`.")
        model = model if is_real else registry.build("model", chosen, *arguments)
        return Regressor(model, certificate.units) if certificate.units else model
