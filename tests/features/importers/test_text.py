import pytest

from tests.features.importers.samples import only, read, said, texts


def cues(*lines, header="WEBVTT\n\n", between="\n\n"):
    return header + between.join(f"{n}\n00:00:{n:02}.000 --> 00:00:{n:02}.900\n{line}" for n, line in enumerate(lines))


@pytest.mark.parametrize("between", ["\n", "\n\n", "\n\nNOTE not said\nnor this\n\n"])
def test_zoom_speakers_are_merged_and_split_at_the_first_colon(between):
    captions = cues("Ana: Note: we meet at 10:30", "Ana: in room\n4", "tom's iPad 2: Fine.", between=between)
    conversation = only(captions, "GMT20240124-202901_Recording.transcript.vtt")
    assert said(conversation) == [("Ana", "Note: we meet at 10:30 in room 4"), ("tom's iPad 2", "Fine.")]
    assert conversation.occurred_at.isoformat() == "2024-01-24T20:29:01+00:00"


def test_teams_voices_may_have_classes_wrap_or_be_absent():
    captions = cues("<v.loud Ana\nLee>1 &lt;b&gt; <i>2</i>", "Good.", "<v Tom>Yes.</v> <v Ana Lee>No.")
    assert said(only(captions)) == [("Ana Lee", "1 <b> 2"), ("user", "Good."), ("Tom", "Yes."), ("Ana Lee", "No.")]


def test_named_cue_ids_are_not_speech():
    captions = "WEBVTT\n\nintro\n00:01.000 --> 00:02.000\nHello\n\nthe end\n00:03.000 --> 00:04.000\nBye\n"
    assert texts(only(captions)) == ["Hello Bye"]


def test_scrolling_captions_are_not_doubled_but_a_repeated_word_is_kept():
    scrolling = cues(" \nwe<00:00:00.500><c> deploy</c>", "we deploy\n ", "we deploy\non Tuesdays")
    assert texts(only(scrolling)) == ["we deploy on Tuesdays"]
    assert texts(only(cues("No.", "No.", "The plan is this: wait.", header=""))) == ["No. No. The plan is this: wait."]


def test_a_long_lecture_is_cut_between_sentences():
    lines = ["This sentence has a few words in it, and it ends here."] * 200
    parts = texts(only("WEBVTT\n\n" + "".join(f"00:01.000 --> 00:02.000\n{line}\n\n" for line in lines)))
    assert (len(parts), " ".join(parts)) == (3, " ".join(lines))


@pytest.mark.parametrize(
    ("first", "second", "speakers"),
    [
        ("User: ", "Assistant: ", ("user", "assistant")),
        (" HUMAN :\n", "ai: ", ("user", "assistant")),
        ("**You:** ", "**ChatGPT**: ", ("user", "assistant")),
        ("**User**\n\n", "Claude: ", ("user", "assistant")),
        ("## 👤 User\n", "## 🤖 Assistant (gpt-5)\n", ("user", "assistant")),
        ("## Prompt:\n", "## Response:\n", ("user", "assistant")),
        ("##### You said:\n", "###### ChatGPT said:\nThought for 4s\n", ("user", "assistant")),
        ("User: ", "Model: ", ("user", "assistant")),
        ("Ana Lee: ", "Dr. Brown: ", ("Ana Lee", "Dr. Brown")),
        ("ana: ", "Claude: ", ("ana", "assistant")),
        ("**Ana:** ", "**Tom:** ", ("Ana", "Tom")),
        ("[00:01:04] Ana: ", "[00:01:09] Tom: ", ("Ana", "Tom")),
        ("Ana Lee  0:49\n", "Speaker 2  1:02:03\n", ("Ana Lee", "Speaker 2")),
        ("Ana (00:49): ", "Tom (01:02): ", ("Ana", "Tom")),
        ("田中：", "佐藤：", ("田中", "佐藤")),
    ],
)
def test_each_way_of_labelling_gives_the_same_turns(first, second, speakers):
    reply = "Like this.\n\nNote: quick.\nhttps://example.org\n\n```\nUser: x\nAna: y\n```\n\n## Summary\nPros: few"
    turns = ["How is it done?", reply, "Thank you very much.", "Any time at all."]
    text = "\n\n".join(label + turn for label, turn in zip([first, second] * 2, turns, strict=True))
    assert said(only(text)) == list(zip(speakers * 2, turns, strict=True))


@pytest.mark.parametrize(
    "document",
    [
        "# Bread\n\nIngredients: flour and water.\n\nMethod: mix and wait.\n\nNote: it takes a day.",
        "Colour: red\nSize: large\nWeight: 4 kg",
        "# Changes\n\n### Added\n- a\n\n### Fixed\n- b\n\n### Added\n- c\n\n### Fixed\n- d",
        "# Design\n\nAn overview.\n\n## User\n\nA name.\n\n## Model\n\nWhat plans.\n\n## Storage\n\nSQLite.",
        "Prompts have a long history. " * 30 + "For example:\n\nUser: Hi\nAssistant: Hello",
        "[A link](https://example.org) opens this note.",
        "Use it so:\n\n    Traceback:\n    ValueError: not valid.\n\n    Traceback:\n    KeyError: no such key.",
        "---\nrating: 7\n---",
        "2024 was a good year.",
        '```json\n{"a": 1}\n```\n\nThat is the setting.',
        "System: Ubuntu 24.04\nUser: root\nIt crashes on start.",
    ],
)
def test_a_document_is_one_message_with_nothing_lost(document):
    assert texts(only(document)) == [document]


def test_the_title_comes_from_front_matter_then_a_heading_then_the_name():
    with_fields = only("---\ntitle: Kiln\ndate: 2026-03-01\n---\n# Firing\nOn Monday.")
    assert (with_fields.title, with_fields.occurred_at.day, texts(with_fields)) == ("Kiln", 1, ["# Firing\nOn Monday."])
    assert only("# Firing\nOn Monday.").title == "Firing"
    assert only("On Monday.", "kiln_notes.txt").title == "kiln notes"


def test_chats_joined_by_an_exporter_are_parted_but_a_heading_in_a_reply_is_not():
    chat = (
        "# {0}\nDate: 2025-01-14 18:30:00 +09:00\n\n---\n\n## User\nAsk {0}\n\n## Assistant\n# Plan\nDo it.\n\n---\n\n"
    )
    conversations, _ = read(chat.format("One") + chat.format("Two"))
    assert [(one.title, one.occurred_at.hour, texts(one)) for one in conversations] == [
        (title, 18, [f"Ask {title}", "# Plan\nDo it."]) for title in ("One", "Two")
    ]


def test_what_comes_before_the_first_speaker_is_kept():
    assert texts(only("Weekly call about the kiln\n\nAna: Is it hot?\nTom: It is."))[0] == "Weekly call about the kiln"


def test_speech_is_not_taken_for_a_browsers_buttons():
    career = "My career:\nWorked for 3 years at Acme"
    pasted = f"You said:\n{career}\nChatGPT said:\nThought for 1m 4s\nKeep what?\nYou said: Chat history"
    assert texts(only(pasted)) == [career, "Keep what?", "Chat history"]
