"""A virtual environment for each peer, since their requirements conflict with each other's."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from lfe_plugins.errors import LFEError

# OpenFE and autofeat call scikit-learn arguments that later releases removed.
_OLD_STACK = ["scikit-learn==1.5.2", "numpy==1.26.4", "pyarrow==17.0.0"]
_NEW_STACK = ["scikit-learn==1.9.1", "numpy==2.4.6", "pyarrow==24.0.0", "pandas==2.3.3"]
REQUIREMENTS = {
    "dsm": ["featuretools==1.31.0", "lightgbm==4.7.0", "setuptools<81", *_NEW_STACK],
    "openfe": ["openfe==0.0.12", "lightgbm==4.6.0", "pandas==2.2.3", "matplotlib", *_OLD_STACK],
    "tabprep": ["autogluon.tabular==1.6.3", "lightgbm==4.7.0", "numba", *_NEW_STACK],
    "skrub": ["skrub==0.11.0", *_NEW_STACK],
    "autofeat": ["autofeat==2.1.3", "pandas==2.3.3", *_OLD_STACK],
}
PEER_PYTHON = "3.11"


def peer_python(peer: str, folder: Path) -> Path:
    """Return the interpreter of the peer's environment under `folder`, building it if need be."""
    from filelock import FileLock

    environment = folder.resolve() / peer
    python, installed = environment / "bin" / "python", environment / "requirements.txt"
    wanted = "\n".join(REQUIREMENTS[peer])
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f"{peer}.lock"):
        if not installed.exists() or installed.read_text() != wanted:
            _uv(peer, "venv", "--allow-existing", "--python", PEER_PYTHON, str(environment))
            _uv(peer, "pip", "install", "--python", str(python), *REQUIREMENTS[peer])
            installed.write_text(wanted)
    return python


def _uv(peer: str, *arguments: str) -> None:
    command = [sys.executable, "-m", "uv", "--quiet", *arguments]
    outcome = subprocess.run(command, capture_output=True, text=True)
    if outcome.returncode:
        raise LFEError(f"Could not install {peer}; leave it out with --methods. {outcome.stderr}")
