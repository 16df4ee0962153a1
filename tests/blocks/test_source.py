import pytest

from service.blocks import Source, Threads


def test_results_merge_in_block_order():
    assert Source.of(range(100)).reduce(lambda block: [block]) == list(range(100))


def test_a_part_may_give_no_block_or_several():
    source = Source.of([0, 2, 0, 1]).derive(lambda count: [count] * count)
    assert source.reduce(lambda block: (block, 1)) == (5, 3)


def test_kept_blocks_are_made_once():
    made = []
    source = Source.of([1, 2, 3]).map(lambda block: made.append(block) or block).keep()
    assert (source.reduce(int), source.reduce(int), sorted(made)) == (6, 6, [1, 2, 3])


def test_an_interrupt_abandons_the_pass():
    def interrupt():
        raise TimeoutError

    with pytest.raises(TimeoutError):
        Source(range(10), lambda seed: [seed], Threads(interrupt)).reduce(int)
