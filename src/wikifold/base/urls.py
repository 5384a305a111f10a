"""The paths of the web view and of the two APIs."""

MCP_PATH = "/mcp"
PREFIX = "/api/v1"
OPENAPI_PATH = f"{PREFIX}/openapi.json"


def wiki_path(wiki_id: str) -> str:
    return f"/wikis/{wiki_id}"


def page_path(page_id: str) -> str:
    return f"/pages/{page_id}"


def transcript_path(transcript_id: str, message: int | None = None, block: str = "") -> str:
    """The path of a transcript, or of one of its messages.

    A long transcript comes in parts, so the message is in the query, for the server, as well as in the fragment.
    `block` is the hash of a block that cites the message, and has the words that it quotes marked.
    """
    marked = f"&block={block}" if block else ""
    return f"/transcripts/{transcript_id}" + (f"?at={message}{marked}#m{message}" if message else "")


def change_path(change_id: str) -> str:
    return f"/changes/{change_id}"
