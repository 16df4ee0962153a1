import msgspec
import numpy as np
import orjson
import pytest
from numpy.testing import assert_array_equal

from service.model.packing import packed, unpacked


@pytest.mark.parametrize("shape", [(3,), (257,), (1, 300), (31, 33)])
def test_an_array_comes_back_to_the_last_bit(shape):
    random = np.random.default_rng(0)
    array = random.normal(size=shape) * 10.0 ** random.integers(-300, 300, shape)
    array[random.random(shape) < 0.5] = 0

    stored = orjson.dumps(msgspec.to_builtins(packed(array.T)))

    assert_array_equal(unpacked(orjson.loads(stored)), array.T, strict=True)
