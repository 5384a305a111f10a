"""Ways in which people paste secrets, and harmless texts that resemble them. All are made up and model-labelled.

Each line is a case, with ⏎ for a line break and ⇥ for a tab. § stands for a password, ¤ for a key, and «…» marks a
secret that is spelt out. No rule may be adjusted to the files that are held out.
"""

import random
import re
import string
from pathlib import Path
from typing import NamedTuple

_PASSWORDS = ("Hunter2xy9", "Tr0ub4dor!3", "Summer2024!", "x9$Lq2#vTz", "blue-Falcon-82", "kJ8mQ2vLp0", "s3cretsauce")
_ALPHABETS = (string.ascii_letters + string.digits, "0123456789abcdef")
_SLOT = re.compile("§|¤+|«(.*?)»")


class Form(NamedTuple):
    text: str
    secrets: list[str]


def read_forms(name: str, *, held_out: bool) -> list[Form]:
    """From `secrets.txt`, each line with three different values; or from `harmless.txt`."""
    path = Path(__file__).parent / f"{name}{'_held_out' if held_out else ''}.txt"
    lines = path.read_text(encoding="utf-8").splitlines()
    return [_filled(line, seed) for line in lines for seed in range(3 if name == "secrets" else 1)]


def _filled(line: str, seed: int) -> Form:
    chance, secrets = random.Random(f"{seed}{line}"), []

    def value(slot: re.Match[str]) -> str:
        key = "".join(chance.choices(chance.choice(_ALPHABETS), k=32 * len(slot[0])))
        secrets.append(slot[1] or (chance.choice(_PASSWORDS) if slot[0] == "§" else key))
        return secrets[-1]

    return Form(_SLOT.sub(value, line).replace("⏎", "\n").replace("⇥", "\t"), secrets)


def leaks(form: Form, redacted: str) -> bool:
    """Whether either end of a secret is left."""
    left = re.sub(r"\[redacted [\w ]+\]|(?i:password|admin)", " ", redacted)
    return any(secret[:5] in left or secret[-5:] in left for secret in form.secrets)
