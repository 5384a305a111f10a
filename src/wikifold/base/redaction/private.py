"""`<private>…</private>`: text that its writer wants no memory to keep."""

import re

from wikifold.base.redaction.spans import CodeSpans, Span, cut, with_spacing

# Editors and exporters may have escaped the brackets, for Markdown or for HTML.
_TAG = re.compile(
    r"(?:<|\\<|&lt;)[ \t]{0,3}(?P<closing>\\?/[ \t]{0,3})?private(?P<attributes>\s[^<>]{0,300}?)?(?<!/)(?:>|\\>|&gt;)",
    re.IGNORECASE,
)


def private_spans(text: str, *, closed_only: bool = False) -> list[Span]:
    """Where the private text stands, with its tags. An unclosed tag hides the rest, unless `closed_only`.

    Text between two tags is private even in code. Only a tag that is never closed can be harmless.
    """
    if ("<" not in text and "&lt;" not in text) or "private" not in text.lower():
        return []
    code = CodeSpans(text)
    spans: list[Span] = []
    opened: list[int] = []
    mentioned: int | None = None
    for tag in _TAG.finditer(text):
        is_mention = _is_mention(tag, code)
        if not tag["closing"]:
            if is_mention:
                mentioned = tag.start()
            else:
                opened.append(tag.start())
        elif opened and not is_mention:
            spans.append((opened.pop(), tag.end()))
        elif mentioned is not None:
            spans.append((mentioned, tag.end()))
            mentioned = None
    if opened and not closed_only:
        spans.append((opened[0], len(text)))
    return with_spacing(text, spans)


def drop_private(text: str, *, closed_only: bool = False) -> str:
    """The text without what is private. Doing it twice changes nothing."""
    if not (spans := private_spans(text, closed_only=closed_only)):
        return text
    text = cut(text, spans)
    if not closed_only and private_spans(text):  # the cut has made a tag, or changed what is code
        while tag := _TAG.search(text):
            text = text[: tag.start()]
    return text


def _is_mention(tag: re.Match[str], code: CodeSpans) -> bool:
    """Whether a tag marks nothing: a placeholder such as `<private key>`, or in code a type parameter or lone tag."""
    attributes = (tag["attributes"] or "").strip()
    if attributes and "=" not in attributes:
        return True
    before, after = tag.string[tag.start() - 1 : tag.start()], tag.string[tag.end() : tag.end() + 1]
    is_parameter = before.isalnum() and not tag["closing"]
    return (is_parameter or before == after == "`") and tag.start() in code
