"""Real packages as pip installs them today, many of them broken as they come. The verdict on each is
compared with whether its own first example runs. The images are kept only if IMGCTL_STACK is set."""

import os
from collections import Counter

import pytest

from support import survey
from support.stack import docker

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def base():
    return survey.make_base()


@pytest.mark.parametrize("half", survey.HALVES)
def test_broken_releases_fail_and_working_ones_pass(ws, base, half):
    counts = Counter()
    for release in survey.HALVES[half]:
        image = survey.make_image(base, release)
        try:
            truth, error = survey.truth(image, release)
            result = ws.json("test", image, "--gpu=off", status=(0, 1))
        finally:
            if not os.environ.get("IMGCTL_STACK"):
                docker("rmi", image)
        failed = result["verdict"] == "failed"
        counts[truth, failed] += 1
        why = "" if failed == (truth == "broken") else f": {error or result.get('error')}"
        print(f"{release}: {truth}, {result['verdict']}{why}")
    caught, missed = counts["broken", True], counts["broken", False]
    wronged, spared = counts["works", True], counts["works", False]
    print(f"{half}: broken: {caught} failed, {missed} passed")
    print(f"{half}: working: {wronged} failed, {spared} passed")
    assert caught >= 0.9 * (caught + missed)
    assert not wronged
