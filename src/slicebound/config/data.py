"""The `data` section of an experiment."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import BeforeValidator, Field, model_validator

from slicebound.config.features import ENCODER_SIDE
from slicebound.config.fields import (
    Arguments,
    AtLeastTwo,
    Count,
    Factory,
    Number,
    Positive,
    Section,
    Several,
    Share,
    Text,
    named,
)
from slicebound.config.models import ClosedForm, Logistic, Mlp, Model
from slicebound.config.sampling import SAMPLINGS
from slicebound.records import Selection, Settings

# How points are drawn, corrupted and judged is no business of what reads or generates them.
DRAWING = {"sampling", "label_noise", "error_scale", "reserve"}
SCALING = ("standardize", "center", "scale")

Shape = tuple[int | None, list[int], int]
"""The rows of a table, the shape of an input, and the number of classes."""
BUNDLED: dict[str, Shape] = {
    "iris": (150, [4], 3),
    "digits": (1797, [1, 8, 8], 10),
    "wine": (178, [13], 3),
    "breast_cancer": (569, [30], 2),
}


class Traits(NamedTuple):
    """The keys that only some kinds of data have, with the values that hold for all others."""

    path: str | None = None
    test_path: str | None = None
    task: str = "classification"
    target: str = "class"
    text: str | None = None
    group: str | None = None
    tokens: bool = False
    classes: int | None = None
    label_noise: float = 0
    error_scale: float | None = None
    standardize: bool | None = False
    reserve: float = 0
    dim: int | None = None
    sigma: float | list[float] | None = None


class DataSection(Section):
    """What is asked of a kind of data before it is read.

    Attributes:
        usual_model: the model of an experiment that names none.
        is_solved: whether that is the only model for it, and a formula gives its information.
        has_fixed_design: whether every run fits its weights to the same n inputs.
        has_columns: whether its inputs are a file's named columns, and so no pixels.
        is_folder: whether its `path` is a folder of pictures. Its reader then has `contents`.
    """

    usual_model: ClassVar[Model] = Mlp(name="mlp")
    is_solved: ClassVar[bool] = False
    has_fixed_design: ClassVar[bool] = False
    has_columns: ClassVar[bool] = False
    is_folder: ClassVar[bool] = False
    name: str

    @property
    def traits(self) -> Traits:
        return Traits(**{key: value for key, value in self if key in Traits._fields})

    @property
    def known_shape(self) -> Shape | None:
        """Its shape, if that can be told without reading or drawing any points."""
        return None

    @property
    def loss(self) -> Selection:
        """The loss that a model is judged by on this data."""
        if self.is_regression:
            return Selection("clipped_squared", {"error_scale": self.traits.error_scale})
        return Selection("bits_per_token" if self.is_language else "zero_one")

    @property
    def is_regression(self) -> bool:
        """Whether a network is to predict a number, and not a class."""
        return self.traits.task == "regression"

    @property
    def is_language(self) -> bool:
        """Whether its texts are modeled, so that it has no target."""
        return self.traits.task == "language"


class Task(DataSection):
    task: Literal["classification", "regression"] = "classification"
    """Whether the target is a class or a number. A regression is judged by the `clipped_squared`
    loss, min(1, ((prediction − y)/`error_scale`)²)."""
    error_scale: Positive | None = None
    """In a regression, the size of an error that counts as wholly wrong, in the target's own units.
    By default twice the target's standard deviation. Under `sampling: all` you must give it."""


class LabelNoise(Section):
    label_noise: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """The chance that a label is replaced by a class drawn uniformly, so that 1 gives random
    labels. A table and its test set are corrupted once for each `seed`."""


class Generated(DataSection):
    sampling: Literal["iid", "supersample"] = "iid"
    """`iid` draws new points for every run. `supersample` fixes n pairs of points for each Θ, and
    each run trains on one of each pair."""


class LeastSquares(Generated):
    is_solved = True

    @property
    def known_shape(self) -> Shape:
        return None, [self.traits.dim or 0], 0

    @property
    def loss(self) -> Selection:
        return Selection("squared")


class GaussianMean(LeastSquares):
    """Points from N(0, σ²I), whose mean is estimated under the squared loss."""

    usual_model = ClosedForm(name="mean")
    name: Literal["gaussian_mean"]
    dim: Count = 20
    """The dimension D."""
    sigma: Positive | list[Positive] = 1.0
    """The standard deviation. A list gives each coordinate its own, for testing estimators: the
    information is unchanged, but the `cgf_` bounds do not apply."""

    @model_validator(mode="after")
    def _one_sigma_each(self) -> Self:
        if isinstance(self.sigma, list) and len(self.sigma) != self.dim:
            raise ValueError(
                f"sigma lists {len(self.sigma)} values and dim is {self.dim}; give one number, or "
                "one for each coordinate"
            )
        return self


class LinearRegression(LeastSquares):
    """y = Xw* + noise, with a standard normal X and a unit w* that are fixed by the seed."""

    usual_model = ClosedForm(name="linear")
    has_fixed_design = True
    name: Literal["linear_regression"]
    sampling: Literal["iid"] = "iid"
    """Every run draws new noise at the same rows."""
    dim: Count = 20
    """The number of columns of X, which is D."""
    sigma: Positive = 1.0
    """The standard deviation of the noise."""


class TwoGaussians(LabelNoise, Generated):
    """Two equally likely classes, N(±a, σ²I)."""

    usual_model = Logistic(name="logistic")
    name: Literal["two_gaussians"]
    dim: Count = 20
    """The number of features."""
    mean: Number = 1.0
    """Every entry of a."""
    sigma: Positive = 2.0
    """The standard deviation within a class."""

    @property
    def known_shape(self) -> Shape:
        return None, [self.dim], 2


class CustomData(LabelNoise, Task, Generated):
    """Your own sampler of labeled points."""

    name: Literal["custom"]
    factory: Factory
    """`file.py:function`, called as `function(rng, n)` and returning `x, y`."""
    arguments: Arguments = {}
    """Further arguments for the function, by name, such as `{spread: 2}`. A sweep can vary each."""
    classes: AtLeastTwo | None = None
    """The number of classes. By default it is read off a trial sample."""
    files: Several[Text] = []
    """Data files that the function reads, so that editing them recomputes."""
    tokens: bool = False
    """x holds whole numbers, such as word ids, which reach a custom model as int64."""


class Finite(LabelNoise, DataSection):
    sampling: Literal["iid", "split", "supersample", "all"] = "iid"
    """`iid` draws rows with replacement. `split` draws distinct rows and tests on the rest.
    `supersample` fixes n pairs of rows for each Θ, and each run trains on one of each pair. `all`
    trains once on every row, for a certificate about the world beyond the table."""
    standardize: bool | None = None
    """Give each feature mean 0 and variance 1 over the whole table. By default true for `table`,
    `digits`, `wine`, `breast_cancer` and `diabetes`. Under `sampling: all` it is fitted on the
    `reserve`, or on the training rows if no certificate counts them, and is otherwise forbidden."""
    reserve: Share = 0.0
    """Under `sampling: all`, a share of the rows that fits the scaling. They are not trained on,
    and no certificate counts them."""
    center: Number = 0.0
    """A constant subtracted from every feature."""
    scale: Positive = 1.0
    """A constant that every feature is then divided by."""

    @property
    def is_usually_standardized(self) -> bool:
        return self.has_columns

    def reader_options(self, keys: Settings) -> Settings:
        """The arguments of its reader's `load`, given the section's keys but `name`."""
        return {key: value for key, value in keys.items() if key not in {*DRAWING, *SCALING}}

    @model_validator(mode="after")
    def _scaling_is_fixed(self) -> Self:
        # Where the table is the sample, the default depends on the experiment's certificates.
        if self.standardize is None and not SAMPLINGS[self.sampling].trains_once:
            self.standardize = self.is_usually_standardized
        if self.standardize and (self.center, self.scale) != (0, 1):
            raise ValueError("center and scale replace standardizing; set standardize: false")
        return self


class Bundled(Task, Finite):
    """A table that ships with scikit-learn. `diabetes` is a regression, whatever the default."""

    name: Literal["iris", "digits", "wine", "breast_cancer", "diabetes"]

    @property
    def known_shape(self) -> Shape | None:
        return BUNDLED.get(self.name)

    @property
    def is_usually_standardized(self) -> bool:
        return self.name != "iris"

    def reader_options(self, keys: Settings) -> Settings:
        return {"table": self.name}

    @model_validator(mode="after")
    def _its_own_task(self) -> Self:
        own: Literal["classification", "regression"]
        own = "regression" if self.name == "diabetes" else "classification"
        if "task" in self.model_fields_set and self.task != own:
            raise ValueError(f"{self.name} is a {own}; remove task")
        self.task = own
        return self


class WithTestPath(Finite):
    test_path: Text | None = None
    """A second file or folder of the same form, as the test set under `sampling: all`."""

    @model_validator(mode="after")
    def _test_set_is_used(self) -> Self:
        if self.test_path and self.sampling != "all":
            raise ValueError("test_path is only used with sampling: all; set that, or remove it")
        return self


class Table(Task, WithTestPath):
    """A table: delimited text, JSON Lines, an .xlsx workbook, or a Parquet or ARFF file."""

    has_columns = True
    name: Literal["table"]
    path: Text
    """The file."""
    task: Literal["classification", "regression", "language"] = "classification"  # type: ignore[assignment]
    """Whether the target is a class or a number. A regression is judged by the `clipped_squared`
    loss, min(1, ((prediction − y)/`error_scale`)²). With `language` there is no target: a
    `pretrained` model learns to predict the column `text`, under `sampling: all`."""
    target: Text | None = None
    """The column to predict. Required, except under `task: language`."""
    drop: Several[Text] = []
    """Columns to leave out."""
    categorical: Several[Text] = []
    """Columns to read as categories, though they look like numbers."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if the file leaves it ambiguous."""
    separator: Literal["tab", "space"] | Annotated[str, Field(pattern="^[\\t -!#-~]$")] | None = (
        None
    )
    """The character between the cells of a text file, or `tab`, or `space` for runs of blanks. It
    is needed only if the file leaves it ambiguous."""
    header: bool | None = None
    """With `false` the first row is data, the columns are named 0, 1, 2, ..., and -1 is the last.
    By default a header that looks like data is reported, and `true` accepts it."""
    missing: Literal["refuse", "drop", "mark"] = "refuse"
    """What a missing value does. `drop` leaves its row out. `mark` sets it to 0, and gives every
    feature column a 0/1 indicator."""
    sheet: Text | None = None
    """The name of a workbook's sheet. By default the first."""
    keep: Several[Text] = []
    """Columns to use as features, though they look like identifiers."""
    group: Text | None = None
    """Under `sampling: all`, a column, such as a patient, whose rows are not independent. One
    random row of each group is used, and the column is no feature."""
    text: Text | None = None
    """A column of free text. It is stored beside the features, and is not one of them."""

    @model_validator(mode="before")
    @classmethod
    def _language_defaults(cls, given: Any) -> Any:
        """An empty text is a text, which ends at once."""
        if isinstance(given, dict) and given.get("task") == "language":
            return {"sampling": "all", "missing": "mark"} | given
        return given


class ArrayFile(Task, Finite):
    """A NumPy .npz file with `x` and `y`, and optionally `x_test` and `y_test`."""

    name: Literal["arrays"]
    path: Text
    """The file."""
    tokens: bool = False
    """x holds whole numbers, such as word ids, which reach a custom model as int64, unscaled."""

    @model_validator(mode="after")
    def _tokens_are_unscaled(self) -> Self:
        if self.tokens and (self.standardize or (self.center, self.scale) != (0, 1)):
            raise ValueError(
                "tokens reach the model unscaled; remove standardize, center and scale"
            )
        return self


class Idx(Finite):
    """Images in the file layout of MNIST, with pixels scaled to [0, 1]."""

    is_folder = True
    name: Literal["idx"]
    path: Text
    """The folder."""


class Images(WithTestPath):
    """Pictures in one folder for each class, with pixels scaled to [0, 1]."""

    is_folder = True
    name: Literal["images"]
    path: Text
    """The folder that holds each class's folder."""
    size: Annotated[Several[Count], Field(min_length=1, max_length=2)] | Literal["own"] | None = (
        None
    )
    """The side in pixels, or `[height, width]`, to which every picture is stretched. By default
    the pictures' own if they all share one of at most 128, and otherwise 32. Under `sampling: all`
    the default is always 32. Before a pretrained encoder it is `own`, which leaves each picture to
    that encoder's processor."""
    color: bool | None = None
    """Three channels, or one of gray. By default gray if every picture is stored so. Under
    `sampling: all` the default is always `true`."""

    @property
    def shape(self) -> tuple[int, int, int] | None:
        """Channels, height and width, unless they are left to the pictures."""
        if not self.size or self.color is None:
            return None
        height, width = [ENCODER_SIDE] * 2 if self.size == "own" else self.size
        return 3 if self.color else 1, height, width

    @model_validator(mode="after")
    def _shape_is_fixed(self) -> Self:
        # A certificate needs a model, and so an input shape, that was chosen without the sample.
        if SAMPLINGS[self.sampling].trains_once:
            self.size, self.color = self.size or [32], self.color is not False
        if self.size == "own":
            self.color = self.color is not False
        elif self.size:
            self.size = [self.size[0], self.size[-1]]
        return self


Data = Annotated[
    Bundled
    | Table
    | ArrayFile
    | Idx
    | Images
    | GaussianMean
    | LinearRegression
    | TwoGaussians
    | CustomData,
    Field(discriminator="name"),
    BeforeValidator(named),
]


def section_named(name: object) -> type[DataSection]:
    """The section that this name selects, for a config that is not validated yet."""
    sections = get_args(get_args(Data)[0])
    found = (one for one in sections if name in get_args(one.model_fields["name"].annotation))
    return next(found, DataSection)
