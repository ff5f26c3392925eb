"""A new kind of certificate is one module, and one line of the registry."""

import pytest

from slicebound import registry
from slicebound.certificates import folder
from slicebound.cli import main
from slicebound.results.folders import replace_folder

MODULE = """
import numpy as np

from slicebound.certificates.comparison import same_certificate
from slicebound.certificates.kind import Checked, Kind
from slicebound.certificates.record import Certificate
from slicebound.claims.families import claims_about
from slicebound.claims.outcomes import Outcomes


class Survey(Certificate):
    question: str


def from_file(path, question):
    losses = np.loadtxt(path)
    claims = claims_about(Outcomes(losses), 0.05)
    figures = {"value": claims[0].value, "n": len(losses), "errors": float(losses.sum()), "nats": 0}
    terms = {"delta": 0.05, "options": 1, "error_scale": 1, "flags": [], "data_sha256": None}
    return Survey(bound="survey", claims=claims, question=question, **figures, **terms)


class Surveys(Kind):
    record = Survey

    def verify(self, certificate, folder, given):
        same_certificate(certificate, from_file(given.data, certificate.question))
        return Checked(certificate, [], [])

    def basis(self, certificate):
        return f"It asked {certificate.question}"

    def recomputed(self, certificate):
        return "the limit"

    def trusted(self, certificate):
        yield "People were honest."


KIND = Surveys()
"""


def test_it_is_read_checked_and_worded(project, monkeypatch, capsys):
    (project / "survey_kind.py").write_text(MODULE)
    (project / "answers.txt").write_text("0.1\n0.3\n" * 20)
    monkeypatch.syspath_prepend(project)
    monkeypatch.setitem(registry.PARTS["certificate"], "survey", "survey_kind")
    certificate = registry.load("certificate", "survey").from_file("answers.txt", "why?")
    replace_folder(project / "out", folder.files_of(certificate, {}, {}))
    assert main(["check", "out", "--data", "answers.txt"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "It asked why?" in printed
    assert "- People were honest." in printed
    (project / "answers.txt").write_text("0.1\n0.4\n" * 20)
    with pytest.raises(SystemExit):
        main(["check", "out", "--data", "answers.txt"])
