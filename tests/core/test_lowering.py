"""Our own code for reading and writing arrays, against Python's."""

import numba
import numpy as np
import pytest

from regretless.core.compiled import kernel


@kernel
def shuffle(cube, out, flags, small, step):
    for i in range(-len(cube), len(cube)):
        table = cube[i]
        for j in range(table.shape[0]):
            row = cube[i, -1 - j]
            for k in range(len(row)):
                out[j, k - 1] += table[j, -k] + cube[-1][0][k] * row[k] + row.size + table.size
                flags[k] = cube[i, j, k] * flags[k - 1] - 3
                small[-k] = out[j, k] / 7 + flags[k] + small[step]


def read_only(cube):
    cube.flags.writeable = False
    return cube


@pytest.mark.parametrize(
    ("lay_out", "step"),
    [
        (np.array, -1),
        (lambda cube: cube[:0], -1),
        (lambda cube: cube[:, :, :0].copy(), -1),
        (lambda cube: cube[1, 1][None, None], -1),  # Contiguous, with strides of 0.
        (read_only, np.uint8(1)),
        (lambda cube: cube[::-1, :, ::2], np.int32(-1)),
    ],
)
def test_indices_casts_and_layouts_agree_with_python(lay_out, step):
    cube = lay_out(np.arange(24.0).reshape(2, 3, 4))
    ours, wanted = ((np.zeros((3, 4), np.float32), np.ones(4, np.bool_), np.zeros(4, np.int16)) for _ in "ab")
    shuffle(cube, *ours, step)
    shuffle.py_func(cube, *wanted, step)
    for one, other in zip(ours, wanted, strict=True):
        np.testing.assert_array_equal(one, other)
    assert ours[0].any() == bool(cube.size)


def test_a_users_own_numba_code_keeps_its_own_options():
    """Our kernels divide by zero without a word, and a function that both call must not take that along."""

    @numba.extending.register_jitable
    def divide(a, b):
        return a / b

    assert kernel(lambda a, b: divide(a, b))(1.0, 0.0) == np.inf
    with pytest.raises(ZeroDivisionError):
        numba.njit(lambda a, b: divide(a, b))(1.0, 0.0)
