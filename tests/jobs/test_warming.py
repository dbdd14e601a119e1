import os
import subprocess
import sys

UNCOMPILED = """
import importlib
import pkgutil

from numba.core.caching import FunctionCache
from numba.extending import is_jitted

import knncore
from knn_explorer.jobs.warming import warm_kernels

warm_kernels()
names = [found.name for found in pkgutil.walk_packages(knncore.__path__, "knncore.")]
kernels = {
    value
    for name in names
    for value in vars(importlib.import_module(name)).values()
    if is_jitted(value)
    and isinstance(value._cache, FunctionCache)
    and value.targetoptions.get("inline") != "always"
}
assert kernels
print(sorted(kernel.__name__ for kernel in kernels if not kernel.signatures))
"""


def test_warming_compiles_every_kernel_so_that_no_visitor_waits_for_one(tmp_path):
    # From an empty cache, as in the image: a kernel that is loaded hides those that it calls.
    done = subprocess.run(
        [sys.executable, "-c", UNCOMPILED],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.stdout.strip() == "[]", done.stderr
