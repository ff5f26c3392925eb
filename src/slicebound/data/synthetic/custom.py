"""The user's own sampler: `function(rng, n) -> (x, y)`, with labels 0, 1, 2, ...

In a regression y holds any numbers.
"""

import numpy as np

from slicebound import seeding
from slicebound.data.source import Sampler
from slicebound.data.tokens import as_tokens
from slicebound.errors import InputError
from slicebound.records import Array, Settings
from slicebound.usercode import functions

TRIAL_POINTS = 4096
MAX_CLASSES = 1000


class CustomSampler(Sampler):
    def __init__(
        self,
        seed: int,
        n: int,
        factory: str,
        classes: int | None,
        tokens: bool = False,
        task: str = "classification",
        arguments: Settings | None = None,
    ) -> None:
        self.function, self.tokens = functions.load_function(factory, arguments), tokens
        self.classes = 0 if task == "regression" else classes or MAX_CLASSES
        x, y = self.sample(seeding.generator(0, "trial"), TRIAL_POINTS)
        again = self.sample(seeding.generator(0, "trial"), TRIAL_POINTS)
        if not (np.array_equal(x, again[0]) and np.array_equal(y, again[1])):
            raise InputError("The sampler is not repeatable: draw only from the rng it is given.")
        other = self.sample(seeding.generator(1, "trial"), TRIAL_POINTS)
        if np.array_equal(x, other[0]):
            raise InputError("The sampler returns the same points every time: draw from its rng.")
        if self.classes and y.min() == y.max():
            raise InputError("The sampler returns a single class; at least two are needed.")
        self.input_shape = x.shape[1:]
        self.classes = self.classes and (classes or int(y.max()) + 1)
        self.targets = y

    def sample(self, rng: np.random.Generator, n: int) -> tuple[Array, Array]:
        result = functions.call(self.function, rng, n)
        try:
            inputs, labels = result
            x = np.asarray(inputs, dtype=None if self.tokens else float)
            y = np.asarray(labels, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError("The sampler must return two numeric arrays, x and y.") from error
        if x.shape[:1] != (n,) or y.shape not in ((n,), (n, 1)):
            raise InputError(
                f"Asked for {n} points, the sampler returned x of shape {x.shape} and y of shape "
                f"{y.shape}; they must be ({n}, ...) and ({n},)."
            )
        if self.tokens:
            x = as_tokens("The sampler's x", x)
        elif not np.isfinite(x).all():
            raise InputError("The sampler returned NaN or infinity in x.")
        return (x[:, None] if x.ndim == 1 else x), self._targets(y.reshape(n))

    def _targets(self, y: Array) -> Array:
        if not self.classes:
            if not np.isfinite(y).all():
                raise InputError("The sampler returned NaN or infinity in y.")
            return y
        wrong = y[(y != np.round(y)) | (y < 0) | (y >= self.classes)]
        if wrong.size:
            raise InputError(
                f"The sampler returned the label {wrong[0]:g}. Labels are whole numbers from 0; "
                "if some class is very rare, set data.classes. "
                "To predict numbers, set data.task: regression."
            )
        return y.astype(np.int64)


build = CustomSampler
