"""The kinds of certificate whose folder holds a model that an experiment trained."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slicebound.certificates.conditions import conditions, scope
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.certificates.folder import Folder
from slicebound.certificates.kind import Answers, Checked, Given, Kind, Needed
from slicebound.certificates.rule import Rule
from slicebound.certificates.statement import counted
from slicebound.claims.outcomes import Subsets
from slicebound.data.dataset import Unlabeled
from slicebound.data.validation import quoted
from slicebound.errors import InputError


@dataclass(frozen=True)
class Trained(Kind[TrainedCertificate]):
    """Whatever runs the model is imported late, since publishing a folder needs no torch."""

    rule: Rule
    record = TrainedCertificate
    needs = ("data", "test")

    def verify(self, certificate: TrainedCertificate, folder: Folder, given: Given) -> Checked:
        from slicebound.certificates.recount import recount

        return recount(folder, given)

    def basis(self, certificate: TrainedCertificate) -> str:
        unit = "groups" if certificate.config.data.traits.group else "rows"
        return counted(certificate, f"{self.rule.rows(certificate.config.model_dump())} {unit}")

    def recomputed(self, certificate: TrainedCertificate) -> str:
        cost = "what the weights cost, " * bool(certificate.nats)
        if certificate.base_files:
            return f"the base model's hashes, the adapter, each row's score, {cost}and every limit"
        return f"the split, the encoding, the scaling, the errors, {cost}and every limit"

    def trusted(self, certificate: TrainedCertificate) -> Iterator[str]:
        settings = certificate.config.model_dump()
        yield f"It bounds {scope(certificate.bound, settings, bool(certificate.class_names))}."
        yield from conditions(certificate.bound, settings)

    def unverified(self, certificate: TrainedCertificate) -> Iterator[str]:
        seed = certificate.seed
        yield f"The seed, {seed}, and the order of the rows were not picked for the result."
        if certificate.encoder:
            yield f"The folder's encoder is an unchanged copy of {quoted(certificate.encoder)}."
        if "factory" in certificate.experiment["model"]:
            yield "The model's own code and files were made without the rows that it is scored on."

    def subject(self, certificate: TrainedCertificate) -> str:
        data = certificate.config.data
        if tuned := certificate.config.pretrained:
            words = ", ".join(f"{word!r} for {name!r}" for name, word in tuned.words.items())
            asked = f" Its prompt is {tuned.prompt!r}, with the words {words}." * bool(words)
            return (
                f"It is about {tuned.model} with the adapter in this folder, which was tuned on "
                f"{certificate.training_rows:,} rows of {quoted(data.traits.path)}.{asked}"
            )
        return (
            f"It is about the model in this folder, which was trained on "
            f"{certificate.training_rows:,} rows of {quoted(data.traits.path or data.name)}."
        )

    def files(self, certificate: TrainedCertificate) -> Iterator[Needed]:
        traits = certificate.config.data.traits
        if traits.path:
            yield Needed("data", certificate.data_sha256, traits.path)
        if traits.test_path:
            yield Needed("test", certificate.test_sha256, traits.test_path)

    def answers(
        self, certificate: TrainedCertificate, folder: Folder, rows: Unlabeled, run_code: bool
    ) -> Answers:
        from slicebound.certificates.inputs import read_inputs
        from slicebound.certificates.model import load_model

        if not certificate.config.sampling.trains_once:
            raise InputError(
                "This certificate is about its own table or generator, and not about new rows. "
                "Only one from `slicebound certify` or `sampling: all` can be moved."
            )
        if certificate.config.data.is_language:
            raise InputError("A transfer compares classes, and a language model predicts none.")
        if certificate.layout is None:
            raise InputError(
                "A transfer reads a table, and this model takes arrays or pictures. Certify its "
                "predictions on the held-out rows with `certify --prediction`, and move that."
            )
        model = load_model(folder, run_code=run_code)
        inputs = read_inputs(certificate, rows.path, rows.sheet, rows.separator, rows.decimal)
        places: dict[object, int] = {name: place for place, name in enumerate(model.class_names)}
        codes = np.array([places.get(one, -1) for one in model.predict(inputs)])
        group = certificate.config.data.traits.group
        return Answers(Subsets(None, model.class_names, codes), group)
