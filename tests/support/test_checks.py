import numpy as np
import pytest

from war_env.support import checks


def test_the_numbers_of_numpy_become_those_of_python():
    found = [
        checks.whole_number("n", np.uint8(3), 0),
        checks.number("x", np.float32(0.5), 0, 1),
        checks.number("x", np.int64(1), 0, 1),
        checks.flag("f", np.True_),
    ]
    assert repr(found) == "[3, 0.5, 1.0, True]"


@pytest.mark.parametrize("value", [True, np.True_, "1", None, 1j, np.ones(1)])
def test_other_things_are_no_numbers(value):
    for check in (checks.whole_number, checks.number):
        with pytest.raises(ValueError, match="n must be a"):
            check("n", value, 0, 9)


@pytest.mark.parametrize("value", [1, np.int8(1), "true"])
def test_other_things_are_no_flags(value):
    with pytest.raises(ValueError, match="true or false"):
        checks.flag("f", value)
