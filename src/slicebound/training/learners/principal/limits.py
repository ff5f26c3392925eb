"""How many principal axes are learned, and how many are turned for each class."""

# Along later axes the inputs hardly vary, so there Q stays at the prior.
LEARNED_AXES = 512
# Each class turns at most this many of the first axes, and fewer if n·classes·axes is too large.
TURNED_AXES, TURNED_NUMBERS = 192, 2**27


def turned_axes(n: int, width: int, outputs: int) -> int:
    return min(width, TURNED_AXES, max(1, TURNED_NUMBERS // (n * outputs)))
