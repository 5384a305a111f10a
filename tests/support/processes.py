"""For the servers that tests start. Only those, and what they have started, are ever signalled."""

import contextlib
import secrets
import socket
import time

import psutil


def free_port():
    """Below those that the system hands out, or a connection might take it while its server is down."""
    while True:
        port = 20_000 + secrets.randbelow(12_000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def family(started):
    """A `Popen`'s own process, then those that it started. Its id is safe to use until we have waited for it."""
    if started.poll() is not None:
        return []
    own = psutil.Process(started.pid)
    return [own, *own.children(recursive=True)]


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill(processes):
    """`kill -9`, and wait until they are gone."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):  # psutil knows if the id has since gone to another
            process.kill()
    while not all(map(is_gone, processes)):
        time.sleep(0.01)
