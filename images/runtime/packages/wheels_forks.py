"""Runs pip many times side by side. Its start takes longer than most of its work, so it is imported
once, and each run is a fork."""

import os
import sys
from typing import Callable, Dict, Iterator, List, Sequence, Tuple

from pip._internal.cli.main import main as pip_main
from pip._internal.commands import create_command


def run(arguments: Sequence[str]) -> bool:
    try:
        return pip_main(list(arguments)) == 0
    except SystemExit as ending:
        return not ending.code


def each_ended(command: str, jobs: List[Callable[[], bool]]) -> Iterator[Tuple[int, bool]]:
    """Yields the number of each job as it ends, and whether it went well. Each runs @command."""
    create_command(command)
    at_once = min(len(os.sched_getaffinity(0)) + 1, 16)
    waiting = list(enumerate(jobs))
    running: Dict[int, int] = {}
    while waiting or running:
        while waiting and len(running) < at_once:
            number, job = waiting.pop(0)
            sys.stdout.flush()
            child = os.fork()
            if child == 0:
                sys.exit(not job())
            running[child] = number
        child, status = os.wait()
        # The shell that this process has replaced may have left children of its own.
        if child in running:
            yield running.pop(child), status == 0
