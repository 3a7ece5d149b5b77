import sys
import tempfile
from pathlib import Path

from bench import builds, changes, daemon, evidence, growth, layers, registries

ALL = {
    "overhead": builds.overhead,
    "checks": builds.checks,
    "pytorch": builds.pytorch,
    "matrix": builds.matrix,
    "change": changes.change,
    "updates": layers.updates,
    "large": layers.large,
    "publish": layers.publish,
    "plan": registries.plan,
    "find": evidence.find,
    "audit": evidence.audit,
    "packages": registries.packages,
    "scale": registries.scale,
    "sync": registries.sync,
    "daemon": daemon.daemon,
    "gc": growth.gc,
    "night": growth.night,
    "context": growth.context,
}

for name in sys.argv[1:] or ALL:
    print(f"== {name}", flush=True)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        ALL[name](Path(folder))
