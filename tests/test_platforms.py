"""`make demo` finds wheels in the lock for every platform that docs/getting-started.md lists."""

import shutil
import subprocess
import sys

import pytest

from scripts.check_wheel import ROOT

UV = shutil.which("uv") or str(ROOT / ".tools/bin/uv")
WITHOUT_RUNTIME = ["--no-install-package", "fastembed", "--no-install-package", "onnxruntime"]


@pytest.mark.parametrize(
    "platform", ["x86_64-apple-darwin", "aarch64-apple-darwin", "x86_64-pc-windows-msvc", "x86_64-unknown-linux-musl"]
)
def test_the_lock_has_wheels_for(platform, tmp_path, monkeypatch):
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(tmp_path / "venv"))
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "13.0" if sys.version_info < (3, 14) else "14.0")
    command = [UV, "sync", "--frozen", "--dry-run", "--no-dev", "--no-build", "--no-install-project"]
    command += ["--python", sys.executable, "--python-platform", platform]
    done = subprocess.run([*command, *(WITHOUT_RUNTIME if "musl" in platform else [])], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, done.stderr
