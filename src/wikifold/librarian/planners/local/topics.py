"""Group a conversation's notes into topics, which become headings, and its topics into subjects, which go to pages."""

from dataclasses import dataclass
from functools import cached_property

from wikifold.base.language.words import WordKind, stems_of
from wikifold.librarian.planners.local.bag_of_words import BagOfWords
from wikifold.librarian.planners.local.conversation import ParsedConversation, SpokenSentence
from wikifold.librarian.planners.local.notes import Note
from wikifold.librarian.planners.local.similarity import Similarity

_STRETCH_WORDS = 60  # of notes; fewer say too little to be told apart from their neighbours
_MAX_QUESTIONS = 3
_TURNS_TO_ANSWER = 6
_SAME_TOPIC = 0.55
_SAME_SUBJECT = 0.35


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
