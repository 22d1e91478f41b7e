"""Cards without an order, as one number: four bits count each strength. Strength 0 is unseen."""

from war_env.engine.compiler import count_bits, inline, lowest_bit

STRENGTHS = 15
UNSEEN = 1  # the bag of one unseen card
SEEN = ~15  # a mask
_ONE_OF_EACH = 0x111111111111111


@inline
def one(strength: int) -> int:
    return 1 << 4 * strength


@inline
def count_of(bag: int, strength: int) -> int:
    return bag >> 4 * strength & 15


@inline
def weakest(bag: int) -> int:
    """Of a bag that is not empty."""
    return lowest_bit(bag) >> 2


@inline
def strongest(bag: int) -> int:
    """0 for an empty bag."""
    bag |= bag >> 1
    bag = (bag | bag >> 2) & _ONE_OF_EACH
    bag |= bag >> 4
    bag |= bag >> 8
    bag |= bag >> 16
    return count_bits((bag | bag >> 32) >> 4)


@inline
def above(bag: int, strength: int) -> int:
    return bag & -16 << 4 * strength
