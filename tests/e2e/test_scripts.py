"""What the project's own scripts leave on the machine."""

import os
import subprocess
from pathlib import Path

import pytest

from support.stack import REGISTRY_PROGRAM, ROOT


@pytest.mark.parametrize("status", [pytest.param(0, marks=pytest.mark.thorough), 7])
def test_a_temporary_stack_is_gone_when_its_script_ends(status):
    env = {name: value for name, value in os.environ.items() if name != "IMGCTL_STACK"}
    env["PATH"] += f":{Path(REGISTRY_PROGRAM).parent}"
    script = (
        f'set -euo pipefail; . scripts/lib/common.sh; use_stack; ls -d "$STACK/data"; exit {status}'
    )
    ended = subprocess.run(
        ["bash", "-c", script], cwd=ROOT, env=env, capture_output=True, text=True
    )
    assert ended.returncode == status, ended.stderr
    assert not Path(ended.stdout.strip()).parent.exists()
