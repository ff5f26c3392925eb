"""Try an experiment's data, model and estimators, and find what is wrong with them together."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from slicebound.bounds.pac_bayes import FEWEST_POINTS
from slicebound.config.data import DRAWING, Finite
from slicebound.config.load import refusal
from slicebound.config.schema import Config
from slicebound.config.sweep import during
from slicebound.data.division import Division, too_few
from slicebound.errors import InputError
from slicebound.plan import facts, front_end
from slicebound.plan.judging import judging
from slicebound.plan.leaks import rare_categories, training_file_among, undeclared_files
from slicebound.plan.parts import Part, dataset_part, part, with_loaded_code
from slicebound.plan.probing import Prober

# The estimator forms a d×d matrix for every run.
MOST_DENSE_D = 256
NOT_HASHED = {"label", "num_projections", "gpu"}
OF_THE_LEARNER = {"noise"}


class Inspection:
    """Raises InputError, naming the key at fault.

    Attributes:
        data, model, estimators: the parts, as they go into recipes.
        features: the encoder's part, if any. `data_facts` then has the shape of its output, and
            `table_facts` that of the rows as they were read.
        kinds: the kind of Θ for each d.
        notes, warnings: sentences for the summary; a warning is about what works but may surprise.
        doubts: the warnings that bear on a certificate, and not only on how it was configured.
    """

    def __init__(
        self, config: Config, name: str, cache: Path, swept: Mapping[str, str] | None = None
    ) -> None:
        self.name, self.swept = name, swept or {}
        self.experiment = experiment = config.experiments[name]
        prober, traits = Prober(cache), experiment.data.traits
        self.division = Division(config.seed, experiment.holdout, experiment.reserve)
        with self._blaming("data"):
            if isinstance(experiment.data, Finite):
                data = dataset_part(experiment.data, only_text=bool(experiment.pretrained))
                if experiment.divides_rows:
                    data = data.with_options(division=self.division)
            else:
                data = part("source", experiment.data, DRAWING)
            if experiment.features:
                data = front_end.without_pictures(data)
            probed = self._as_sample(data)
            self.data_facts = self.table_facts = facts.data_facts(experiment.data, probed, prober)
            unused_text = self._unused_text()
        with self._blaming("features"):
            features = None
            if section := experiment.features:
                features = self._tried(front_end.encoder_part(section, data, cache), prober)
        with self._blaming("model"):
            model = part("model", experiment.model, OF_THE_LEARNER)
            if tuned := experiment.pretrained:
                classes = self.data_facts.class_names
                tokens, model = front_end.tuning_parts(tuned, data, classes, cache)
                features = self._tried(tokens, prober)
            if model.factory:
                model = model.with_options(tokens=traits.tokens and not features, conventions=2)
            given = model, self.data_facts, features or data, prober
            self.model_facts = facts.model_facts(experiment.model, *given)
            if model.factory and self.model_facts.one_at_a_time:
                model = model.with_options(one_at_a_time=True)
        with self._blaming("estimators"):
            estimators = [part("estimator", one, NOT_HASHED) for one in experiment.estimators]
            for estimator in estimators:
                if estimator.factory:
                    prober.facts(estimator)
        parts, store = (data, model, *estimators), Path(config.store).expanduser()
        self.traces = prober.traces
        self.data, self.model, *self.estimators = (
            with_loaded_code(one, self.traces, store) for one in parts
        )
        self.features = features and with_loaded_code(features, self.traces, store)
        self.judging = judging(experiment, self.data_facts)
        self.notes = [*self.data_facts.notes, *self.judging.notes]
        self.warnings = [*self.data_facts.warnings, *unused_text, *self.model_facts.notes]
        if chance := traits.label_noise:
            self.notes.append(
                f"Each label is then replaced by a uniform class with the chance {chance:g}. All "
                "risks and bounds are about these noisy labels."
            )
        if "posterior" in experiment.train.model_fields_set and not experiment.train.posterior:
            self.warnings.append(
                "train.posterior is blank, so the networks are trained in the ordinary way. For a "
                "posterior with its defaults, write `posterior: {}`."
            )
        if "surrogate" in experiment.model_fields_set and not experiment.surrogate:
            self.warnings.append(
                "surrogate is blank, so none is trained. For the defaults, write `surrogate: {}`."
            )
        rare = [*rare_categories(experiment, self.table_facts.unique_share)]
        self.warnings += rare
        self.doubts = [*self.data_facts.warnings, *rare]
        self.warnings += [note for one in parts for note in undeclared_files(one, self.traces)]
        if features:
            self.notes.append(front_end.description(experiment, self.feature_facts))
            self.warnings += undeclared_files(features, self.traces)
        self.size, self.rows = self.model_facts.size, self.data_facts.rows
        self.kinds = {d: str(experiment.projection.kind) for d in experiment.d if d != "full"}
        self.kinds |= {self.size: "identity"} if "full" in experiment.d else {}
        self.warnings += self._dropped_weights()
        self.training_rows = self.division.counts(self.data_facts.independent_rows)[0]
        self.sample_sizes = sorted(experiment.n or [self.training_rows])
        self.certificates = experiment.certificate_kinds(self.data_facts.has_test_set)
        if found := list(self._problems()):
            raise refusal(
                (f"experiments.{name}.{key}", during(fix, self.swept)) for key, fix in found
            )

    def _problems(self) -> Iterator[tuple[str, str]]:
        data, largest, sizes = self.experiment.data, max(self.kinds), self.sample_sizes
        if largest > self.size:
            yield (
                "d",
                f"{largest} is above D = {self.size}, the model's size; lower it, or use full",
            )
        if len(self.kinds) < len(self.experiment.d):
            yield "d", f"lists {self.size} twice, since full is d = {self.size}; remove one"
        if data.has_fixed_design and sizes[0] < largest:
            yield "n", f"{sizes[0]} rows cannot fit d = {largest} coefficients; raise n or lower d"
        sampling = self.experiment.sampling
        if problem := sampling.size_problem(sizes, self.training_rows):
            yield "n", problem
        if self.experiment.divides_rows and self.training_rows < 2:
            yield "data", too_few(self.data_facts.independent_rows, self.training_rows)
        if "pac_bayes" in self.certificates and sizes[0] < FEWEST_POINTS:
            yield "n", f"is {sizes[0]}, and pac_bayes needs {FEWEST_POINTS} training rows or more"
        dense = [one.name for one in self.experiment.estimators if one.needs_posterior]
        if self.experiment.in_principal_axes and dense and largest > MOST_DENSE_D:
            yield (
                "estimators",
                f"{dense[0]} takes a principal covariance only up to d = {MOST_DENSE_D}; lower d, "
                "or set estimators: []",
            )
        if self.experiment.certificate and not self.certificates:
            yield (
                "certificate",
                "has no rows to count; add certificate.holdout or a test set, or add quantize, "
                "train.quantizer or train.posterior to certify a model on its training rows",
            )
        bounded = self.experiment.grids or self.certificates
        if sampling.trains_once and bounded and (file := self._leaked_file(self.model)):
            yield (
                "model",
                f"reads {file}, which holds the training rows or the test rows. It could carry "
                "them outside the trained weights, so no certificate would hold; build the model "
                "without that file",
            )
        if sampling.trains_once and (file := self._leaked_file(self.features)):
            yield (
                "features",
                f"reads {file}, which holds the training rows. Features that were fitted to them "
                "void every bound; build the encoder without that file",
            )

    def _as_sample(self, data: Part) -> Part:
        """Where the table is the sample, the probe also looks for rows that are dependent."""
        asked = self.experiment
        if not asked.sampling.trains_once:
            return data
        counts_table = asked.holdout or asked.training_certificates or not asked.certificate
        return data.with_options(counts_table=bool(counts_table))

    def _tried(self, encoder: Part, prober: Prober) -> Part:
        self.feature_facts = facts.FeatureFacts(**prober.facts(encoder))
        self.data_facts = replace(self.data_facts, input_shape=self.feature_facts.input_shape)
        return encoder

    def _unused_text(self) -> list[str]:
        """A model takes numbers, so free text is of no use until something encodes it."""
        column = self.experiment.data.traits.text
        if column is None or self.experiment.features or self.experiment.pretrained:
            return []
        unused = f"Nothing turns the text in the column {column!r} into numbers"
        if not self.data_facts.features:
            raise InputError(
                f"{unused}, and the table has no other feature to learn from. Add columns of "
                "numbers that describe the text, or name an encoder under `features`."
            )
        return [f"{unused}, so it is stored, and the model sees only the other columns."]

    def _dropped_weights(self) -> list[str]:
        """A subspace through 0 keeps almost nothing of where the model starts."""
        preset = self.model_facts.preset
        if not preset or self.experiment.projection.offset or min(self.kinds) >= self.size:
            return []
        return [
            f"The model's function gives {preset:,} of its {self.size:,} weights the same values "
            "on every call, as when it loads trained ones or fixes a seed. With d below that size, "
            "training does not start from them. To keep them, set `projection.offset: true`, but "
            "only if they were not fitted on this data."
        ]

    def _leaked_file(self, user: Part | None) -> str | None:
        if user is None or user.factory is None:
            return None
        paths = self.experiment.data.traits.path, self.experiment.data.traits.test_path
        declared = [place for kind, place in user.user_files.values() if kind == "file"]
        files = [*declared, *self.traces[user.factory].reads]
        return next(filter(None, (training_file_among(files, at) for at in paths if at)), None)

    @contextmanager
    def _blaming(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            fix = during(str(error), self.swept)
            raise refusal([(f"experiments.{self.name}.{key}", fix)]) from None
