"""Titles and headings, put together from key phrases."""

import re
from dataclasses import dataclass
from functools import cached_property

from wikifold.base.language import english
from wikifold.base.language.english import Language
from wikifold.base.language.phrases import KeyPhrase, capitalised, key_phrases, name_from, ranked
from wikifold.base.language.words import Word, WordKind, gerund, read_words, stems_of
from wikifold.base.text import one_line, shorten
from wikifold.librarian.planners.local.conversation import ParsedConversation, SpokenSentence
from wikifold.librarian.planners.local.drafts import DraftPage, first_names
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.similarity import SUBJECT_AREAS, BagOfWords, Similarity
from wikifold.markdown.links import refs_in

_CANDIDATES = 6
_TITLE_CHARACTERS = 64
_SEPARATORS = re.compile(r"_|\.\w{2,5}$")  # of a file name
_UNFIT_FOR_A_TITLE = re.compile(r"[?？…`*_\[\]<>|#/\\]|\.\.\.|\d{4}-\d\d|\.\w{2,5}$")

_MAX_PARTS = 3
_TOPICS_OF_AN_AREA = 4  # a page with this many headings and a full title may be named for its whole area
_SURELY_IN_AREA = 0.52

_STRETCH_WORDS = 60  # of notes; fewer say too little to be told apart from their neighbours
_MAX_QUESTIONS = 3
_TURNS_TO_ANSWER = 6
_SAME_TOPIC = 0.55
_SAME_SUBJECT = 0.35


# Group a conversation's notes into topics, which become headings, and its topics into subjects, which go to pages.


@dataclass(eq=False)
class Topic:
    conversation: ParsedConversation
    notes: list[Note]
    questions: list[SpokenSentence]  # not filed, but they name the topic better than most answers do
    announced: bool = False  # someone said that they were changing the subject

    @cached_property
    def bag(self) -> BagOfWords:
        words = [word for question in self.questions for word in question.words]
        words += [word for note in self.notes for sentence in note.all_sentences for word in sentence.subject_words]
        return BagOfWords(words, self.conversation.language, self.conversation.names)

    @property
    def length(self) -> int:
        return sum(note.length for note in self.notes)


def join_topics(topics: list[Topic]) -> Topic:
    if len(topics) == 1:
        return topics[0]
    notes = sorted((note for topic in topics for note in topic.notes), key=lambda note: note.turn)
    questions = [question for topic in topics for question in topic.questions]
    return Topic(topics[0].conversation, notes, questions, topics[0].announced)


def find_topics(conversation: ParsedConversation, notes: list[Note], similarity: Similarity) -> list[Topic]:
    groups: list[list[Topic]] = []
    previous = 0
    for stretch in _split_into_stretches(conversation, notes):
        scores = similarity.topic_scores(stretch.bag, [group[0].bag for group in groups])
        if scores and not stretch.announced:
            # A conversation tends to stay where it was, and each further heading must be better earned.
            scores[previous] += 0.05 + 0.02 * len(groups)
        if scores and max(scores) >= _SAME_TOPIC:
            previous = scores.index(max(scores))
            groups[previous].append(stretch)
        else:
            previous = len(groups)
            groups.append([stretch])
    return [join_topics(group) for group in groups]


def find_subjects(topics: list[Topic], similarity: Similarity, title: str) -> list[list[Topic]]:
    """The topics that are related to each other, with the conversation's main subject first."""
    subjects: list[list[Topic]] = []
    for topic in topics:
        scores = [max(similarity.area_scores(topic.bag, [other.bag for other in subject])) for subject in subjects]
        if scores and max(scores) >= _SAME_SUBJECT + (0.1 if topic.announced else 0):
            subjects[scores.index(max(scores))].append(topic)
        else:
            subjects.append([topic])
    title_stems = stems_of(title, topics[0].conversation.language)

    def prominence(subject: list[Topic]) -> tuple[bool, int]:
        return any(title_stems & topic.bag.counts.keys() for topic in subject), sum(topic.length for topic in subject)

    return sorted(subjects, key=prominence, reverse=True)


def _split_into_stretches(conversation: ParsedConversation, notes: list[Note]) -> list[Topic]:
    """The conversation in runs of a few notes, cut where a new topic could begin."""
    starting = {note.sentences[0]: note for note in notes}
    noted = {sentence for note in notes for sentence in note.sentences}
    prompts = {sentence for note in notes for sentence in note.prompt}
    stretches = [Topic(conversation, [], [])]
    open_questions: list[SpokenSentence] = []
    announced = False
    for sentence in conversation.sentences:
        if sentence.changes_subject:
            announced, open_questions = True, []
        # What opens a conversation names its subject, even when it holds no fact.
        is_opening = not stretches[0].notes and not open_questions and sentence not in noted
        if (
            (sentence.is_question or is_opening)
            and sentence not in prompts
            and sentence.has_kind(WordKind.PLAIN, WordKind.NAME)
        ):
            open_questions = [*open_questions[: _MAX_QUESTIONS - 1], sentence]
        if note := starting.get(sentence):
            current = stretches[-1]
            if current.notes and (announced or _may_end(current, note, bool(open_questions or note.prompt))):
                stretches.append(Topic(conversation, [], [], announced))
            stretches[-1].notes.append(note)
            stretches[-1].questions += [
                question for question in open_questions if sentence.turn - question.turn <= _TURNS_TO_ANSWER
            ]
            announced, open_questions = False, []
    if len(stretches) > 1 and not stretches[-1].announced and stretches[-1].length < _STRETCH_WORDS / 3:
        stretches[-2:] = [join_topics(stretches[-2:])]
    return stretches


def _may_end(stretch: Topic, following: Note, after_question: bool) -> bool:
    last, first = stretch.notes[-1].sentences[-1], following.sentences[0]
    if following.is_correction or (first.back_reference and not following.prompt):
        return False
    enough = _STRETCH_WORDS * (2 if stretch.conversation.is_spoken else 1)
    if first.turn == last.turn and first.segment.section == last.segment.section:
        return stretch.length >= 3 * enough and not first.segment.in_list
    return stretch.length >= (enough / 2 if after_question else enough)


# Titles and headings.


def topic_phrases(topic: Topic, similarity: Similarity, title: str = "") -> list[KeyPhrase]:
    """What a topic is about, best first. Its opening counts most, since people begin by naming their subject."""
    conversation = topic.conversation
    sentences = [*topic.questions, *(sentence for note in topic.notes for sentence in note.all_sentences)]
    sentences.sort(key=lambda sentence: sentence.turn)
    first = next((sentence for sentence in sentences if any(word.is_topical for word in sentence.words)), None)
    opening = min(1.6 + 0.08 * len(sentences), 3.5)
    passages = [(_title_words(title, conversation.language), opening + 0.7)]
    passages += [
        (sentence.subject_words, opening if sentence is first else 1.2 if sentence.is_question else 1.0)
        for sentence in sentences
    ]
    return most_central(key_phrases(passages, conversation.language, conversation.names), topic.bag, similarity)


def page_phrases(page: DraftPage, similarity: Similarity, count: int) -> list[KeyPhrase]:
    """What a page's statements are about, favouring what its title and headings say."""
    sample = page.sample()
    heading_stems = stems_of(", ".join([page.title, *page.sections()]), page.language)
    phrases = key_phrases(((statement.parsed.words, 1.0) for statement in sample), page.language, first_names(sample))
    phrases = [phrase._replace(score=phrase.score * (2 if phrase.stems & heading_stems else 1)) for phrase in phrases]
    phrases = most_central(phrases, page.bag(), similarity, count + 3)
    min_share = 0.08 if page.language is english.ENGLISH else 0.18
    return [phrase for phrase in phrases[:count] if phrase.score >= min_share * phrases[0].score]


def most_central(
    phrases: list[KeyPhrase], bag: BagOfWords, similarity: Similarity, count: int = _CANDIDATES
) -> list[KeyPhrase]:
    """The best few phrases, weighed again by how well each stands for the whole."""
    area = similarity.area(bag)
    general = stems_of(area.name, bag.language) if area else frozenset()
    usual = stems_of(area.key_words, bag.language) if area else frozenset()
    best = [
        phrase._replace(names_field=bool(phrase.stems & general), is_usual=bool(phrase.stems & usual))
        for phrase in ranked(phrases)
    ]
    best = best[:count] + [phrase for phrase in best[count:] if phrase.names_field]
    centrality = similarity.centrality(bag, [phrase.text.lower() for phrase in best])
    return ranked(
        phrase._replace(score=phrase.score * (0.15 + max(weight, 0)))
        for phrase, weight in zip(best, centrality, strict=True)
    )


def heading_from(phrases: list[KeyPhrase], page: DraftPage, former_title: str = "") -> str:
    """A heading made from key phrases. It avoids the title's words, to set its topic apart from the page's."""
    general = stems_of(former_title or page.title, page.language)
    specific = ranked(
        phrase._replace(
            score=phrase.as_topic * (0.4 if phrase.stems <= general or (phrase.names_field and former_title) else 1)
        )
        for phrase in phrases
    )
    return name_from(specific, page.language)


def given_title(conversation: ParsedConversation) -> str:
    """The conversation's title, if it suits a page: a subject, not an occasion, a question or a file name."""
    title = one_line(conversation.title).rstrip(".!")
    words = [word for word in read_words(title, conversation.language) if word.kind is not WordKind.MARK]
    if not words or len(words) > 6 or len(title) > _TITLE_CHARACTERS or _UNFIT_FOR_A_TITLE.search(title):
        return ""
    if refs_in(title) or any(
        word.lower in english.OCCASIONS or word.lower in conversation.language.first_person for word in words
    ):
        return ""
    if (
        words[-1].kind is WordKind.NUMBER
        and len(words) == 2
        and not any(words[0].stem in sentence.stems for sentence in conversation.sentences)
    ):
        return ""
    subject = [
        word
        for word in _title_words(title, conversation.language)
        if word.is_topical and word.lower not in conversation.names
    ]
    return capitalised(title) if subject else ""


def fallback_title(topic: Topic) -> str:
    """A title for a topic in which no phrase stands out: its first few words, without addresses or markup."""
    language, opening = topic.conversation.language, topic.notes[0].sentences[0]
    if opening.segment.is_block or "://" in opening.text or refs_in(opening.text.replace("`", "")):
        return "Links and snippets"
    words = [word.text.strip("`") for word in opening.words if word.kind is not WordKind.MARK]
    return capitalised(shorten((" " if language.spaced else "").join(words), 48)) or "Notes"


def _title_words(title: str, language: Language) -> list[Word]:
    """A title's words. Those that name the occasion count as vague, and title case does not make names of them."""
    words = _SEPARATORS.sub(" ", title).split()
    if language.code != "de":
        is_title_case = sum(word.istitle() for word in words) > len(words) / 2
        words = [
            word.lower() if word.istitle() and (is_title_case or not index) else word
            for index, word in enumerate(words)
        ]
    return [
        word._replace(kind=WordKind.VAGUE)
        if word.lower in english.OCCASIONS | english.FACETS or _is_serial_number(word)
        else word
        for word in read_words(" ".join(words), language)
    ]


def _is_serial_number(word: Word) -> bool:
    return sum(character.isdigit() for character in word.text) > 2


# Keep a page's title true as subjects come and go: "Deploying" becomes "Deploying and rolling back".


def broaden_title(
    page: DraftPage, phrases: list[KeyPhrase], given_title: str, statement_count: int, similarity: Similarity
) -> str:
    """The title once the page gains statements with these key phrases, from a conversation titled `given_title`."""
    subject = _new_subject(page, phrases, given_title, statement_count)
    if subject is None or (
        len(page.sections()) >= _TOPICS_OF_AN_AREA and any(page.title == area.name for area in SUBJECT_AREAS)
    ):
        return page.title
    parts = _title_parts(page) or [phrase.text for phrase in page_phrases(page, similarity, count=1)]
    if len(parts) >= _MAX_PARTS:
        if len(page.sections()) >= _TOPICS_OF_AN_AREA and (area := similarity.area(page.bag(), _SURELY_IN_AREA)):
            return area.name
        # The first part anchors the title. Another gives way unless it heads a topic that outweighs the new one.
        weakest = min(parts[1:], key=lambda part: (_count_under_heading(part, page), _count_mentions(part, page)))
        if _count_under_heading(weakest, page) >= statement_count:
            return page.title
        parts.remove(weakest)
    title = capitalised(page.language.listing([*parts, subject.text]))
    return title if parts and len(title) <= _TITLE_CHARACTERS else page.title


def narrow_title(page: DraftPage) -> str:
    """The title without the parts that nothing on the page speaks of any more."""
    parts = _title_parts(page)
    remaining = [part for part in parts if _count_mentions(part, page)]
    return capitalised(page.language.listing(remaining)) if remaining and remaining != parts else page.title


def _new_subject(page: DraftPage, phrases: list[KeyPhrase], given_title: str, statement_count: int) -> KeyPhrase | None:
    """The best phrase that the title lacks, if it is a subject and not a detail."""
    covered = stems_of(page.title, page.language)
    given_stems = frozenset(word.stem for word in _title_words(given_title, page.language) if word.is_topical)

    def strength(phrase: KeyPhrase) -> float:
        return phrase.as_topic * (
            1.4 if phrase.stems & given_stems else 0.5 if _count_mentions(phrase.text, page) else 1
        )

    subject = max((phrase for phrase in phrases if not phrase.stems & covered), key=strength, default=None)
    if subject is None:
        return None
    if len(given_stems) == 1 and given_stems <= subject.stems and " " not in given_title:
        return subject._replace(text=given_title if subject.text[0].isupper() else given_title.lower())
    if subject.stems & given_stems or (subject.position == 0 and subject.mentions > 1):
        return subject
    is_familiar = _count_mentions(subject.text, page) >= max(3, len(page.statements) / 3)
    is_strong = subject.as_topic >= phrases[0].score * (0.75 if given_stems and given_stems <= covered else 0.4)
    is_passing = subject is not phrases[0] and subject.mentions == 1 and statement_count > 4
    return subject if is_strong and not is_familiar and not is_passing else None


def _title_parts(page: DraftPage) -> list[str]:
    """The subjects that a title lists, each fit to stand in a longer list."""
    language = page.language
    parts = re.split(f"{re.escape(language.comma)}|{re.escape(language.conjunction)}| & ", page.title)
    is_clause = any(word.lower in english.BEFORE_VERBS - {"to"} for word in read_words(page.title, language))
    if not is_clause and all(len(part.split()) <= 4 for part in parts):
        return parts
    words = _title_words(page.title, language)
    phrases = key_phrases([(words, 1.0)], language)[: _MAX_PARTS - 1]
    if is_clause and not phrases:
        return [gerund(word.lower) for word in words if word.is_topical][:1]
    return [phrase.text for phrase in sorted(phrases, key=lambda phrase: phrase.position)]


def _count_under_heading(part: str, page: DraftPage) -> int:
    stems = stems_of(part, page.language)
    return sum(
        len(statements) for heading, statements in page.sections().items() if stems <= stems_of(heading, page.language)
    )


def _count_mentions(part: str, page: DraftPage) -> int:
    stems = stems_of(part, page.language)
    return sum(bool(stems & statement.parsed.stems) for statement in page.statements)
