"""Experiments that certify models on the same data, and do not count one another's tries."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence

from slicebound.plan.inspection import Inspection
from slicebound.plan.parts import Part


def unpaid_choices(variants: Sequence[Inspection]) -> dict[str, list[str]]:
    """The warnings for each experiment whose `options` leaves out rivals on the same data.

    An experiment that offers s certificates and counts G options spends the share s/G of δ. The
    best of all is only certified while those shares add up to at most 1.
    """
    offers: dict[str, Counter[str]] = defaultdict(Counter)
    spent: dict[str, float] = defaultdict(float)
    for found in variants:
        experiment = found.experiment
        if asked := experiment.certificate:
            counts = [asked.options] if experiment.training_certificates else []
            counts += [asked.holdout_tries] if "holdout" in found.certificates else []
            for rows in set(_identities(found.data)):
                offers[rows][found.name] += experiment.certificates_offered
                spent[rows] += experiment.certificates_offered / min(counts)
    warnings: dict[str, list[str]] = {}
    for rows, offered in offers.items():
        if spent[rows] > 1 + 1e-9:
            warning = (
                f"{len(offered)} experiments certify models on the same data, and their "
                "certificate.options do not count one another. Each certificate is valid alone, "
                "but the best of them is not. To pick the best, set options to "
                f"{offered.total():,} or more in all of them, and holdout_options too where it is "
                "given."
            )
            warnings |= {name: [warning] for name in offered}
    return warnings


def _identities(data: Part) -> list[str]:
    """Of the data and of its test file, whatever columns and scaling are chosen from them."""
    name, options = data.selection.name, data.selection.options
    if "reader" not in options:
        return [json.dumps([name, options])]
    files = options["reader"].get("path", name), options["reader"].get("test_path")
    return [json.dumps(file) for file in files if file]
