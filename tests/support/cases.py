"""Which cases of a table run in CI, and which only repeat their kind."""

import pytest


def repeats(*rows):
    """The rows as a test's parameters, marked `thorough`. A tuple is a row of several values."""
    return [
        pytest.param(*row if isinstance(row, tuple) else [row], marks=pytest.mark.thorough)
        for row in rows
    ]


def sampled(cases, *usual):
    """The cases as a test's parameters. All but the usual ones are marked `thorough`."""
    assert set(usual) <= set(cases)
    return [*usual, *repeats(*(case for case in cases if case not in usual))]
