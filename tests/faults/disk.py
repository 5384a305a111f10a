"""A disk that can be filled without filling the machine's."""

import contextlib
import errno
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil

_ROOMY = "size=2g"  # a ceiling: it takes only the memory that its files need
_SLACK = 8 << 20


class Disk:
    """A tmpfs of its own at `folder`. Where that can't be mounted, a limit on the size of processes' files."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wikifold-disk-"))
        self.is_mounted = bool(shutil.which("mount")) and self._mount("-t", "tmpfs", "-o", _ROOMY, "tmpfs")
        self.folder.chmod(0o711)  # PostgreSQL may run as another user
        return self

    def __exit__(self, *_):
        if self.is_mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)
        shutil.rmtree(self.folder)

    def full(self, processes):
        return self._filled() if self.is_mounted else _limited(processes)

    @contextlib.contextmanager
    def _filled(self):
        assert os.path.ismount(self.folder), "only our own filesystem may be filled"
        while not self._mount("-o", f"remount,size={shutil.disk_usage(self.folder).used + _SLACK}"):
            pass  # its files have just grown past that
        ballast = self.folder / "ballast"
        try:
            with ballast.open("wb", buffering=0) as file:
                try:
                    while True:
                        file.write(bytes(1 << 18))
                except OSError as error:
                    assert error.errno == errno.ENOSPC
            yield
        finally:
            ballast.unlink()
            assert self._mount("-o", f"remount,{_ROOMY}")

    def _mount(self, *arguments):
        return subprocess.run(["mount", *arguments, self.folder], capture_output=True).returncode == 0


@contextlib.contextmanager
def _limited(processes):
    def limit(size):
        for process in processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    limit(0)
    try:
        yield
    finally:
        limit(psutil.RLIM_INFINITY)
