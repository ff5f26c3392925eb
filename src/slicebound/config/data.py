"""The `data` section of an experiment."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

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
from slicebound.config.sampling import SAMPLINGS
from slicebound.records import Selection

# How points are drawn, corrupted and judged is no business of what reads or generates them.
DRAWING = {"sampling", "label_noise", "error_scale", "reserve"}
SCALING = ("standardize", "center", "scale")


class DataSection(Section):
    name: str

    @property
    def loss(self) -> Selection:
        """The loss that a model is judged by on this data."""
        return Selection("zero_one")

    @property
    def is_regression(self) -> bool:
        """Whether a network is to predict a number, and not a class."""
        return False


class Task(DataSection):
    task: Literal["classification", "regression"] = "classification"
    """Whether the target is a class or a number. A regression is judged by the `clipped_squared`
    loss, min(1, ((prediction − y)/`error_scale`)²)."""
    error_scale: Positive | None = None
    """In a regression, the size of an error that counts as wholly wrong, in the target's own units.
    By default twice the target's standard deviation. Under `sampling: all` you must give it."""

    @property
    def is_regression(self) -> bool:
        return self.task == "regression"

    @property
    def loss(self) -> Selection:
        if self.is_regression:
            return Selection("clipped_squared", {"error_scale": self.error_scale})
        return super().loss


class LabelNoise(Section):
    label_noise: Annotated[Number, Field(ge=0, le=1)] = 0.0
    """The chance that a label is replaced by a class drawn uniformly, so that 1 gives random
    labels. A table and its test set are corrupted once for each `seed`."""


class Generated(DataSection):
    sampling: Literal["iid", "supersample"] = "iid"
    """`iid` draws new points for every run. `supersample` fixes n pairs of points for each Θ, and
    each run trains on one of each pair."""


class LeastSquares(Generated):
    @property
    def loss(self) -> Selection:
        return Selection("squared")


class GaussianMean(LeastSquares):
    """Points from N(0, σ²I), whose mean is estimated under the squared loss."""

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

    name: Literal["linear_regression"]
    sampling: Literal["iid"] = "iid"
    """Every run draws new noise at the same rows."""
    dim: Count = 20
    """The number of columns of X, which is D."""
    sigma: Positive = 1.0
    """The standard deviation of the noise."""


class TwoGaussians(LabelNoise, Generated):
    """Two equally likely classes, N(±a, σ²I)."""

    name: Literal["two_gaussians"]
    dim: Count = 20
    """The number of features."""
    mean: Number = 1.0
    """Every entry of a."""
    sigma: Positive = 2.0
    """The standard deviation within a class."""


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
        return self.name not in ("iris", "arrays", "idx", "images")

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

    name: Literal["table"]
    path: Text
    """The file."""
    target: Text
    """The column to predict."""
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

    name: Literal["idx"]
    path: Text
    """The folder."""


class Images(WithTestPath):
    """Pictures in one folder for each class, with pixels scaled to [0, 1]."""

    name: Literal["images"]
    path: Text
    """The folder that holds each class's folder."""
    size: Annotated[Several[Count], Field(min_length=1, max_length=2)] | None = None
    """The side in pixels, or `[height, width]`, to which every picture is stretched. By default
    the pictures' own if they all share one of at most 128, and otherwise 32. Under `sampling: all`
    the default is always 32."""
    color: bool | None = None
    """Three channels, or one of gray. By default gray if every picture is stored so. Under
    `sampling: all` the default is always `true`."""

    @property
    def shape(self) -> tuple[int, int, int] | None:
        """Channels, height and width, unless they are left to the pictures."""
        if not self.size or self.color is None:
            return None
        return 3 if self.color else 1, self.size[0], self.size[1]

    @model_validator(mode="after")
    def _shape_is_fixed(self) -> Self:
        # A certificate needs a model, and so an input shape, that was chosen without the sample.
        if SAMPLINGS[self.sampling].trains_once:
            self.size, self.color = self.size or [32], self.color is not False
        if self.size:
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
