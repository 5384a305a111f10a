"""What an import reports instead of a conversation."""

from dataclasses import dataclass

from wikifold.base.errors import InvalidInputError


@dataclass(frozen=True)
class ReadProblem:
    where: str
    reason: str
    # A notice tells of something that held nothing to keep, such as a blank conversation. It fails no command.
    notice: bool = False
    skipped: int = 1  # how many conversations or files it stands for

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


class UnreadableError(InvalidInputError):
    """Ends the reading of one file or entry. Its text is the reason."""
