"""Text that is kept out of memory: `<private>` passages, and a model's reasoning."""

import re

from wikifold.base.redaction.spans import CodeSpans, Span, cut, with_spacing

# Editors and exporters may have escaped the brackets, for Markdown or for HTML.
_TAG = re.compile(
    r"(?:<|\\<|&lt;)[ \t]{0,3}(?P<closing>\\?/[ \t]{0,3})?private(?P<attributes>\s[^<>]{0,300}?)?(?<!/)(?:>|\\>|&gt;)",
    re.IGNORECASE,
)

_REASONING_TAG = re.compile(
    r"(?:<|&lt;|◁)(?P<closing>/)?(?:\w{1,12}:)?"
    r"(?P<name>(?:ant_?)?think(?:ing)?|thoughts?|reasoning|scratchpad|inner_monologue|details)"
    r"(?P<attributes>\s[^<>]{0,300}?)?(?<!/)(?:>|&gt;|▷)"
    r"|\[(?P<bracket_closing>/)?(?-i:THINK)\]|<\|(?:begin|(?P<end>end))_of_thought\|>",
    re.IGNORECASE,
)
_REASONING_TYPE = re.compile(r"\btype\s*=\s*\\?(?:[\"']|&quot;)?(?:reasoning|thinking)\b", re.IGNORECASE)
_NAMED = re.compile(r" (?:tags?|blocks?|tokens?)\b")
_IN_A_SENTENCE = re.compile(r"[ \t][a-z]|[.,;:)\"']")


# `<private>…</private>`: text that its writer wants no memory to keep.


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


# Removes a model's reasoning, which some chat programs leave in its reply. It is no part of the conversation.


def drop_reasoning(text: str, *, by_model: bool) -> str:
    """The text without its reasoning blocks. Tags in code are samples, and stay.

    A model's own text may be cut off while it thinks, or begin after the opening tag. A person's may only quote one.
    """
    if not any(sign in text for sign in ("<", "&lt;", "◁", "THINK]")):
        return text
    code = CodeSpans(text)
    spans: list[Span] = []
    opening: re.Match[str] | None = None
    open_name, depth = "", 0
    for tag in _REASONING_TAG.finditer(text):
        name = (tag["name"] or "think").lower()
        is_closing = bool(tag["closing"] or tag["bracket_closing"] or tag["end"])
        if opening:
            if name == open_name and not text.endswith("`", 0, tag.start()):
                depth += -1 if is_closing else name == "details"
            if not depth:
                spans.append((opening.start(), tag.end()))
                opening = None
        elif not _marks_reasoning(tag, name, by_model) or (not is_closing and _is_sample(tag, code)):
            continue
        elif not is_closing:
            opening, open_name, depth = tag, name, 1
        elif by_model and not spans and tag.start() not in code and not _IN_A_SENTENCE.match(text, tag.end()):
            spans.append((0, tag.end()))
    if opening and (by_model or open_name == "details") and _starts_line(opening):
        spans.append((opening.start(), len(text)))
    return cut(text, with_spacing(text, spans)).strip() if spans else text


def _marks_reasoning(tag: re.Match[str], name: str, by_model: bool) -> bool:
    if name == "details":
        return bool(_REASONING_TYPE.search(tag["attributes"] or ""))
    return by_model or "think" in name


def _is_sample(tag: re.Match[str], code: CodeSpans) -> bool:
    """Whether a tag is only an example: in code, or named in a sentence, as in "it writes <think> tags"."""
    return bool(_NAMED.match(tag.string, tag.end())) or tag.start() in code


def _starts_line(tag: re.Match[str]) -> bool:
    return not tag.string[max(tag.start() - 20, 0) : tag.start()].rpartition("\n")[2].strip()
