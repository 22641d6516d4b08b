"""Prints the folders in which pip or conda put cuBLAS and NVRTC, listed as in $PATH."""

import os
import sys
from pathlib import Path


def candidates():
    for packages in map(Path, sys.path):
        yield from sorted(packages.glob("nvidia/*/lib"))
        yield packages / "torch" / "lib"
    if Path(sys.prefix, "conda-meta").is_dir():
        yield Path(sys.prefix, "lib")


def has_cuda(folder: Path) -> bool:
    return any(any(folder.glob(name)) for name in ("libcublas.so.*", "libnvrtc.so.*"))


print(os.pathsep.join(str(folder) for folder in candidates() if has_cuda(folder)))
