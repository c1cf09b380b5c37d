"""Each way to install works outside the checkout, and so do the README's commands."""

import shutil
import sys
import sysconfig
import zipfile

import pytest

from support.command import DEMO
from support.tools import REPOSITORY, run, script


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the files that git tracks or would track, as they are now."""
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is no git checkout")
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=REPOSITORY).splitlines():
        if (REPOSITORY / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost"
    for command in ["init"], ["add", "."], [*identity, "commit", "-m", "All"]:
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(autouse=True)
def quick_compiler(tmp_path, monkeypatch):
    """The other tests run the optimized build."""
    monkeypatch.setenv("CC", str(script(tmp_path / "cc", 'exec gcc "$@" -O0 -g0')))


def check_install(requirement, folder):
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", requirement, cwd=folder)
    assert run(python, "-c", "import cperf; print(cperf.__file__)", cwd=folder).startswith(
        str(folder)
    )
    command = folder / "bin" / "cperf"
    assert "42.86%  400154" in run(command, "annotate", *DEMO, cwd=folder)
    assert "</script>" in run(command, "export", *DEMO, "-f", "html", cwd=folder)


def test_the_sdist_builds_a_wheel_that_installs(clone, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
    is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
    tag = "cp*t" if is_free_threaded else "cp310-abi3"
    suffix = sysconfig.get_config_var("EXT_SUFFIX") if is_free_threaded else ".abi3.so"
    (wheel,) = (tmp_path / "dist").glob(f"cperf-*-{tag}-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {f"cperf/_core{suffix}", "cperf/_core.pyi", "cperf/py.typed"} <= set(names)
    assert not [name for name in names if name.endswith((".c", ".h"))]
    run(sys.executable, "-m", "auditwheel", "repair", "--patcher=none", "-w", tmp_path, wheel)
    check_install(*tmp_path.glob("cperf-*manylinux*.whl"), tmp_path / "from-wheel")


def test_a_git_url_installs(clone, tmp_path):
    check_install(f"git+file://{clone}", tmp_path / "venv")


def test_make_demo_works_in_a_fresh_clone(clone, tmp_path):
    run("git", "clone", clone, tmp_path / "fresh")
    output = run("make", "demo", f"PYTHON={sys.executable}", cwd=tmp_path / "fresh")
    assert "65.12%  collatz_steps" in output
    assert "42.86%  400154  add" in output
