"""pip, blind to the files that are too young or malicious. It runs a source package's code to learn
what that needs, so ruling one out afterwards would be too late.

    pip_sifted.py ARGUMENT...
"""

import functools
import logging
import sys
from typing import Any, List

import pip._internal.build_env  # noqa: F401
from pip._internal.cli.main import main as pip_main
from pip._internal.index.package_finder import PackageFinder
from pip._vendor.packaging.utils import canonicalize_name
from pip_versions import keep_allowed

FIND_ALL = PackageFinder.find_all_candidates


@functools.lru_cache(maxsize=None)
def find_allowed(finder: Any, project_name: str) -> List[Any]:
    name, files = canonicalize_name(project_name), FIND_ALL(finder, project_name)
    try:
        return keep_allowed(finder._link_collector.session, finder, name, files)
    except OSError:
        # pip.sh knows these words. The error's own would have the URL, with its secrets.
        logging.getLogger("pip").error("Could not fetch URL with the ages of %s", name)
        raise SystemExit(1) from None


def main() -> None:
    finder: Any = PackageFinder
    finder.find_all_candidates = find_allowed
    # What a source package is built with is installed by a pip that this one starts.
    for name, module in list(sys.modules.items()):
        if name.startswith("pip._internal.build_env"):
            vars(module).update(get_runnable_pip=lambda: __file__)
            vars(module).update(_get_runnable_pip=lambda: __file__)
    sys.exit(pip_main(sys.argv[1:]))


if __name__ == "__main__":
    main()
