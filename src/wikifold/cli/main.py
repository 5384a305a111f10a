"""The entry point of `wikifold`."""

import gc
import os
import sys

from wikifold.base.errors import WikifoldError
from wikifold.base.settings import SettingError
from wikifold.cli import (  # noqa: F401 (each adds its commands to the group)
    backups,
    connect,
    dream,
    editing,
    entities,
    history,
    librarian,
    people,
    search,
    service,
    statements,
    transfer,
)
from wikifold.cli.common import configure_streams, describe_error, warn, wikifold

_LIBRARY_VARIABLES = ("ANTHROPIC_", "OPENAI_", "OLLAMA_", "OTEL_", "FORWARDED_ALLOW_IPS", "SSL_CERT_")


def unset_blank_variables() -> None:
    """Treat a line such as `OPENAI_BASE_URL=` in a .env file as unset. The libraries would take it for an address."""
    for name, value in list(os.environ.items()):
        if name.startswith(_LIBRARY_VARIABLES) and not value.strip():
            del os.environ[name]


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # No file name or argument beyond ASCII would work, and Python can't change that once it has started.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    unset_blank_variables()
    configure_streams()
    try:
        wikifold()
    except (WikifoldError, SettingError, OSError) as error:
        warn(describe_error(error))
        sys.exit(1)
    except UnicodeEncodeError as error:
        if error.encoding == "utf-8" or sys.getfilesystemencoding() == "utf-8":
            raise
        warn(f"A name can't be written in this locale's encoding, {sys.getfilesystemencoding()}. Set PYTHONUTF8=1.")
        sys.exit(1)
    finally:
        gc.freeze()  # otherwise Python would walk every object on its way out, for a sixth of a short command's time
