import shutil
import subprocess
import sys
from pathlib import Path

import knncore
from knncore.search import warm_up

WITHOUT_A_CACHE = """
import knncore

index = knncore.build_index([[0.0], [2.0]], "mahalanobis", "naive")
print(knncore.__file__, index.query([[1.5]], 1)[1].item())
"""
SECOND_START = """
import pickle
import numpy as np
from numba.core import event
from scipy import sparse
from knncore.search import build_index, index_points, warm_up
from knncore.space.geometry import Geometry

with event.install_recorder("numba:compile") as compiled:
    warm_up()
    table = np.random.default_rng(0).random((3000, 16))
    frozen = table.copy()
    frozen.flags.writeable = False
    for points in (frozen, table[::2, ::2], np.asfortranarray(table), table.astype("f4")):
        for algorithm in ("naive", "brute", "kd_tree", "lsh", "auto"):
            index = pickle.loads(pickle.dumps(index_points(points, Geometry(), algorithm)))
            index.query(points[:40], 3)
        build_index(points, "hamming", "kd_tree").trace(points[0], 2)
    for metric in ("cosine", "manhattan", "jaccard"):
        index = pickle.loads(pickle.dumps(build_index(sparse.coo_array(table), metric)))
        index.query(table[:3], 2)
print(sorted({found.data["dispatcher"].__name__ for _, found in compiled.buffer}))
"""


def test_a_second_process_compiles_nothing_whatever_its_arrays():
    warm_up()
    done = subprocess.run([sys.executable, "-c", SECOND_START], capture_output=True, text=True)
    assert done.stdout.strip() == "[]", done.stderr


def test_it_runs_with_no_folder_to_cache_in(tmp_path):
    package = tmp_path / "knncore"
    shutil.copytree(Path(knncore.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    # A file where each cache folder would go stops root too, which permissions would not.
    for folder in [path.parent for path in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_A_CACHE],
        cwd=tmp_path,
        env={"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert done.stdout.split() == [str(package / "__init__.py"), "1"], done.stderr
    assert not list(tmp_path.rglob("*.nbi"))
