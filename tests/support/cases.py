"""Which cases of a table run in CI, and which only repeat their kind."""

import pytest


def marked(mark, rows):
    """A tuple is a row of several values."""
    return [pytest.param(*row if isinstance(row, tuple) else [row], marks=mark) for row in rows]


def repeats(*rows):
    """The rows as a test's parameters, marked `thorough`."""
    return marked(pytest.mark.thorough, rows)


def rounds(*rows):
    """The rows as a test's parameters, marked `slow`: further rounds of a random test."""
    return marked(pytest.mark.slow, rows)


def sampled(cases, *usual):
    """The cases as a test's parameters. All but the usual ones are marked `thorough`."""
    assert set(usual) <= set(cases)
    return [*usual, *repeats(*(case for case in cases if case not in usual))]
