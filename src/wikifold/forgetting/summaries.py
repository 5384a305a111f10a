"""Takes a forgotten summary's sentences out of a summary that a person has edited since."""

from collections.abc import Collection

from rapidfuzz import fuzz

from wikifold.forgetting.passages import sentence_spans
from wikifold.forgetting.vocabulary import is_borne_out
from wikifold.text import count_words

_ALIKE = 75  # per cent of their letters, in order: a word or two changed, but not another sentence on the same matter
_CONTAINED = 85
_FEWEST_WORDS_LEFT = 3


def without_sentences_of(summary: str, lost_summaries: Collection[str], left: set[str]) -> str:
    """A person's own sentences stay, and so does one whose every stem is `left` on the page."""
    lost = {text[start:end] for text in lost_summaries for start, end in sentence_spans(text)}
    lost = {sentence for sentence in lost if not is_borne_out(sentence, left)}
    for start, end in reversed(list(sentence_spans(summary))):
        sentence = summary[start:end]
        if not is_borne_out(sentence, left) and (rest := _own_part(sentence, lost)) != sentence:
            summary = summary[:start] + rest + (summary[end:] if rest else summary[end:].lstrip(" "))
    return summary.strip()


def _own_part(sentence: str, lost: Collection[str]) -> str:
    """What was typed before or after a lost sentence, or all of it if it has none in it."""
    for original in sorted(lost):
        shorter = len(sentence) <= len(original)
        place = fuzz.partial_ratio_alignment(original.lower(), sentence.lower(), score_cutoff=_CONTAINED)
        if place and not shorter:
            # Whole words, since a part of one may be a part of a name.
            before = sentence[: place.dest_start].rpartition(" ")[0]
            after = sentence[max(place.dest_end - 1, 0) :].partition(" ")[2]
            rest = f"{before} {after}".strip(" ,;:")
            sentence = rest[:1].upper() + rest[1:] if count_words(rest) >= _FEWEST_WORDS_LEFT else ""
        elif place or fuzz.ratio(original.lower(), sentence.lower()) >= _ALIKE:
            return ""
    return sentence
