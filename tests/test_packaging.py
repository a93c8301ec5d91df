"""The wheel and a git install hold the whole package, and run the main job outside the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]
CACHES = shutil.ignore_patterns("__pycache__", ".*")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree's sources as a repository, so that building leaves nothing behind."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("lfe_plugins", "adapters"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=CACHES)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Sources"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, repository)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    random = np.random.default_rng(0)
    income = random.lognormal(size=1_500)
    debt = income * random.lognormal(sigma=0.1, size=1_500)
    table = pd.DataFrame({"income": income, "debt": debt, "late": debt > income})
    table.to_csv(folder / "loans.csv", index=False)
    return folder


def test_wheel_holds_every_source_file_and_no_other(repository, wheel):
    expected = {
        (Path(packaged) / path.relative_to(repository / source)).as_posix()
        for source, packaged in [("lfe_plugins",) * 2, ("adapters", "lfe_plugins/adapters")]
        for path in (repository / source).rglob("*")
        if path.is_file()
    }
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == expected
    assert any(name.endswith(".npz") for name in names)
    assert wheel.stat().st_size < 25e6


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_package_runs_the_main_job(origin, repository, wheel, outside):
    site = outside / "site"
    shutil.rmtree(site, ignore_errors=True)
    requirement = wheel if origin == "wheel" else f"git+{repository.as_uri()}"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site, requirement)
    # With one path and one date, the second install reuses the kernels that the first compiled.
    for path in site.rglob("*.py"):
        os.utime(path, (1e9, 1e9))
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")]),
        "NUMBA_CACHE_DIR": str(outside / "kernels"),
    }
    recipe, scored, report = (outside / f"{origin}.{kind}" for kind in ("json", "csv", "html"))
    for arguments in (
        ["fit", "loans.csv", "--target", "late", "-o", recipe, "--report", report],
        ["apply", recipe, "loans.csv", "-o", scored],
    ):
        # -S borrows this environment's libraries without its editable link to the checkout.
        run(sys.executable, "-S", site / "bin" / "lfe", *arguments, cwd=outside, env=environment)

    table = pd.read_csv(scored)
    new = table.drop(columns=["income", "debt", "late"])
    assert new.corrwith(table["late"].astype(float), method="spearman").abs().max() > 0.8
    assert "income" in report.read_text(encoding="utf-8")
