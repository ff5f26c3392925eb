"""The pieces that kernels are made of, against NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from slicebound.kernels.compiler.algebra import product, transposed_copy
from slicebound.kernels.compiler.program import run
from slicebound.kernels.compiler.selection import NonzeroRows
from slicebound.kernels.compiler.tables import Table
from slicebound.kernels.compiler.values import Span


def integers(*shape, dtype=np.float32):
    """Sums of their products are exact, in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def multiply(program, left, right, out):
    for row, columns, total in product(program, left, right):
        out[row, columns] = total


@pytest.mark.usefixtures("each_register_width")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("m", "k", "n"), [(1, 1, 1), (3, 7, 16), (23, 5, 100), (9, 40, 131)])
def test_a_product_of_views_writes_its_result_and_nothing_else(m, k, n, dtype):
    left, right = integers(k, m, dtype=dtype).T, integers(k, n + 3, dtype=dtype)[::-1, 1:-2]
    framed = np.full((m + 2, n + 2), 0.5, dtype)
    run(multiply, left, right, framed[1:-1, 1:-1])
    assert np.array_equal(framed, np.pad(left @ right, 1, constant_values=0.5))


@pytest.mark.parametrize("live", [[], [0], [10], [1, 2, 3, 5, 6, 7, 8, 9], list(range(11))])
def test_a_product_visits_the_nonzero_rows(live):
    def sparse(program, left, right, out):
        rows = NonzeroRows(program, right)
        for row, columns, total in product(program, left, right, rows, rows):
            out[row, columns] = total

    left, right, out = integers(11, 11), np.zeros((11, 21), "f"), np.full((11, 21), 0.5, "f")
    right[live, 2 * np.array(live, int)] = 3
    expected, visited = out.copy(), [0, *live]
    expected[visited] = (left @ right)[visited]
    left[:, np.setdiff1d(range(11), visited)] = np.nan
    run(sparse, left, right, out)
    assert np.array_equal(out, expected)


def transpose(program, source, out):
    turned = transposed_copy(program, source)
    for row in program.loop(out.shape[0]):
        out[row] = turned[row].read()


@pytest.mark.usefixtures("each_register_width")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_transposing(dtype):
    source, out = np.arange(32 * 48, dtype=dtype).reshape(32, 48), np.empty((48, 32), dtype)
    run(transpose, source, out)
    assert np.array_equal(out, source.T)


@pytest.mark.parametrize("size", [1, 2, 3, 13, 16, 37, 100])
def test_sums_and_maxima_see_every_number(size):
    def fold(program, rows, out):
        for row in program.loop(size):
            out[row, 0], out[row, 1] = rows[row].read().sum(), rows[row].read().max()

    rows, out = integers(size, size) + 50 * np.eye(size, dtype="f") - 70, np.empty((size, 2), "f")
    run(fold, rows, out)
    assert np.array_equal(out, np.column_stack([rows.sum(axis=1), rows.max(axis=1)]))


def test_a_relu_lets_nan_through_both_ways():
    def relu(program, x, out):
        out[0], out[1] = x.read().maximum(0), (x.read() + 5).where_positive(x.read())

    out = np.empty((2, 4))
    run(relu, np.array([-1, 0, 2, np.nan]), out)
    np.testing.assert_array_equal(out, [[0, 0, 2, np.nan], [0, 0, 7, np.nan]])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda program, x: x[3],
        lambda program, x: x[-1],
        lambda program, x: x[0, Span(2, 3)],
        lambda program, x: [x[row] for row in program.loop(4)],
        lambda program, x: [x[row + 1] for row in program.loop(3)],
        lambda program, x: [x[row + -1] for row in program.loop(3)],
        lambda program, x: [x[0][row * 2] for row in program.loop(3)],
        lambda program, x: [x[row + row] for row in program.loop(3)],
        lambda program, x: [x[Table(program, [0, 3, 1])[row]] for row in program.loop(1)],
        lambda program, x: [Table(program, [1, 0])[row] for row in program.loop(3)],
        lambda program, x: Table(program, [-1]),
        lambda program, x: x[0].matrix(2, 3),
        lambda program, x: x.transposed[0].read(),
        lambda program, x: x[0, 0].write(x[1].read()),
        lambda program, x: list(product(program, x, x)),
    ],
)
def test_a_kernel_that_would_leave_its_array_is_never_compiled(mistake):
    with pytest.raises(IndexError):
        run(mistake, integers(3, 4))


def test_threads_do_not_share_scratch_memory():
    def is_transposed(number):
        source, out = integers(256, 256) + number, np.empty((256, 256), "f")
        run(transpose, source, out)
        return np.array_equal(out, source.T)

    assert is_transposed(0)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_transposed, range(200)))


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (3, 5), (0, 2)])
def test_leading_axes_are_loops_that_broadcast(rows, columns):
    def add_product(program, left, right, totals):
        totals.add(left.read() * right.read())

    left, right = integers(rows, 1, 4), integers(rows, 2 * columns, 4)[:, ::-2]
    totals = np.zeros((1, columns, 4), "f")
    run(add_product, left, right, totals, loops=2)
    assert np.array_equal(totals[0], (left * right).sum(axis=0))
    with pytest.raises(ValueError, match="lengths"):
        run(add_product, integers(2, 4), integers(3, 4), integers(3, 4), loops=1)
