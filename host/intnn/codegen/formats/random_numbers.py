"""The linear congruential generator with which a self-test draws its inputs, in C and here alike."""

MULTIPLIER, INCREMENT = 1664525, 1013904223  # These give it the full period of 2**32.


def step(state: int, added: int = INCREMENT) -> int:
    """With other numbers `added`, it hashes them."""
    return (state * MULTIPLIER + added) % 2**32
