"""`slicebound tune`: run the workflow's jobs for one fine-tuning, and write its certificates."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

import pandas as pd

from slicebound.certificates import folder
from slicebound.certificates.experiment import TrainedCertificate
from slicebound.cli import output
from slicebound.cli.certify.run import CONFIG, stored_warnings
from slicebound.cli.messages import errors_in_flags, few_groups
from slicebound.cli.tune import recipe
from slicebound.cli.tune.recipe import NAME
from slicebound.config.load import validate
from slicebound.config.writing import as_yaml
from slicebound.errors import InputError
from slicebound.execution.direct import compute_all
from slicebound.figures.results import Results
from slicebound.models.adapted import ADAPTER
from slicebound.plan.build import PROBE_CACHE, Plan, build_plan
from slicebound.plan.inspection import Inspection
from slicebound.plan.probe.answers import answer
from slicebound.plan.probing import answered_by
from slicebound.results.export import certificate_files
from slicebound.results.summary.certificates import about_copies
from slicebound.store import artifact
from slicebound.wording import wrapped

HEADING = (
    "# Written by `slicebound tune`. Run a copy with `slicebound run --configfile config.yaml`.\n"
)
UNFINISHED, MARKER = ".unfinished", "UNFINISHED.txt"
RESUMING = "Run the same command again to go on from there."
NO_GAIN = (
    "These rows cannot show that tuning helped. That takes thousands of them, or a few hundred "
    "others in a file for --test."
)
# The machine's own memory decides, and not the limit that catches a config's typing errors.
NO_LIMIT = {"limits": {"memory_gb": 1e9}}


def tune(options: Namespace) -> str:
    """Write the folder, and return the sentences that end the command."""
    out, base = options.out.resolve(), Path(options.model)
    output.check_replaceable(out, [options.data, options.test, base if base.exists() else None])
    request = recipe.Request.of(options)
    with _workplace(out), errors_in_flags(), answered_by(answer):
        found = Inspection(validate(request.config(rows=1, size=1)), NAME, PROBE_CACHE)
        config = request.config(found.training_rows, found.size)
        plan = build_plan(validate(config | NO_LIMIT))
        results = _computed(plan)
        warnings = stored_warnings(plan, NAME)
        kept = output.write(out, _files(plan, results, (HEADING + as_yaml(config)).encode()))
    return _closing(options, results, warnings, kept)


@contextmanager
def _workplace(out: Path) -> Iterator[None]:
    """Work in a folder beside `out`, which stays only while it holds work to go on from."""
    work = out.with_name(out.name + UNFINISHED)
    if work.exists() and not (work / MARKER).exists():
        raise InputError(f"{work} is in the way. Move it, or choose another --out.")
    work.mkdir(exist_ok=True)
    (work / MARKER).write_text(f"The unfinished work of `slicebound tune`. {RESUMING}\n")
    try:
        with chdir(work):
            yield
    except BaseException:
        if (work / "store").exists():
            print(wrapped(f"The work so far is in {work}. {RESUMING}"), file=sys.stderr)
        else:
            shutil.rmtree(work)
        raise
    shutil.rmtree(work)


def _computed(plan: Plan) -> Results:
    experiment = plan.experiments[NAME]
    settings, train = experiment.only.settings, experiment.only.settings["train"]
    doing = (
        f"Tuning {experiment.size:,} weights along {settings['d'][0]:,} random directions, of "
        f"which {train['quantizer']['nonzero']:,} are kept, in {train['steps']:,} steps. "
        "Every row is scored before and after."
    )
    lines = [experiment.notes[0], doing, *["Going on from an earlier run."] * plan.store.exists()]
    print(*map(wrapped, lines), sep="\n", file=sys.stderr)
    compute_all(plan.up_to_tables(), plan.store)
    return Results.parse(artifact.read(plan.store / experiment.tables)[1], experiment.size)


def _certified(results: Results) -> Iterator[pd.Series]:
    """The row of bounds.csv from the training rows, and then that from any test file."""
    for bound in ("occam", "holdout"):
        yield from (row for _, row in results.bounds[results.bounds["bound"] == bound].iterrows())


def _files(plan: Plan, results: Results, config: bytes) -> folder.Files:
    main, *others = _certified(results)
    further: dict[str, bytes | Path] = {CONFIG: config}
    for row in others:
        inner = certificate_files(plan, NAME, row)
        further |= {f"{folder.ON_TEST}/{name}": one for name, one in inner.items()}
    return certificate_files(plan, NAME, main, further)


def _closing(options: Namespace, results: Results, warnings: list[str], kept: Path | None) -> str:
    out, said = options.out, []
    for place, row in zip((out, out / folder.ON_TEST), _certified(results), strict=False):
        certificate = folder.read(place).certificate
        assert isinstance(certificate, TrainedCertificate)
        copies = about_copies(row, certificate.config.model_dump(), results.counts_errors)
        said.append((certificate, [*copies]))
    (main, remarks), *others = said
    remarks.insert(0, f"It pays for tuned numbers that take {main.nats:,.0f} nats to write down.")
    if "vacuous" in main.flags or any(one.value < 0 for one in main.claims):
        remarks.append(NO_GAIN)
    where = f"The certificate is in {out}, and the adapter for peft in {out / ADAPTER}."
    warnings = [*warnings, *few_groups(options.group, main.n)]
    closing = output.closing(main, warnings, remarks, kept, where, output.uses(options), others)
    return f"{_comparison(results)}\n\n{closing}"


def _comparison(results: Results) -> str:
    """What was measured of the plain models."""
    rows = {"training rows": "train_risk", "test rows": "test_risk"}
    models = {"untuned": "untuned", "tuned": "quantized"}
    risks = results.risks.set_index("predictor")
    table = pd.DataFrame(
        {title: risks.loc[name, [*rows.values()]] for title, name in models.items()}
    )
    table = table.set_axis([*rows]).dropna(how="all")
    table = table.map(("{:.2%}" if results.counts_errors else "{:.3f}").format)
    measure = "error rate" if results.counts_errors else "bits a token"
    lines = table.rename_axis(columns=measure).to_string()
    return f"Measured on the plain models, which guarantees nothing:\n{lines}"
