import json

import pytest

from tests.support.invariants import assert_sound
from tests.support.traces import files_holding
from wikifold.base.redaction.private import drop_private
from wikifold.features.importers.files import read_path
from wikifold.wiki.transcripts.conversation import Conversation, public_text

HIDDEN = "<private>Zanzibar divorce</private>"


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a <private>x</private> b", "a b"),
        ("a <PRIVATE>x\n\ny</Private>.", "a."),
        ('a <private reason="pay">x</private > b', "a b"),
        ("a <private>x <private>y</private> z</private> b", "a b"),
        ("a <private>x</private> b <private>y\n\nz", "a b"),
        ("- a\n- <private>x</private>\n- b\n", "- a\n- b\n"),
        ("a &lt;private&gt;x&lt;/private&gt; \\<private>y\\</private> b", "a b"),
        ("```\nk = <private>x</private>\n```", "```\nk =\n```"),
        ("```\n<private>\nx\n```\ny", "```\n"),
        ("`a<private>x</private>` b", "`a` b"),
        ("a<private>x", "a"),
        ("a <pri<private>x</private>vate>y", "a "),
        ("<private>end it with `</private>` x</private> b", "b"),
        ("Type `<private>` first. My <private>x</private> b", "Type `<private>` first. My b"),
    ],
)
def test_private_text_is_dropped(text, left):
    assert drop_private(text) == left == drop_private(left)


@pytest.mark.parametrize(
    "text",
    ["`List<private>` b", "```\nList<private> a;\n```", "ssh -i <private key> b", "<private-key>a</private-key>"],
)
def test_what_only_resembles_the_tag_stays(text):
    assert drop_private(text) == text


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\nMaybe it is red.\n</think>\n\nIt is blue.",
        "<Thinking>Maybe ```it is red.</Thinking>It is blue.",
        "Maybe it is red.\n</think>\nIt is blue.",
        "It is blue.\n<think>Maybe it is",
        '<details type="reasoning" done="true">\n<details>a</details>\n> Red?\n</details>\nIt is blue.',
        "<think>They typed <private> there.</think>It is blue.",
        "[THINK]Red?[/THINK]It is blue.",
    ],
)
def test_reasoning_is_not_speech(reply):
    assert public_text("assistant", reply) == "It is blue."


@pytest.mark.parametrize(
    "text",
    [
        "Strip `<think>a</think>` first.",
        "It writes <think> tags, and ends them with </think> every time.",
        "<details><summary>More</summary>It is blue.</details>",
    ],
)
def test_talk_about_reasoning_stays(text):
    assert public_text("assistant", text) == text


async def test_no_way_in_stores_private_text_or_shows_it_to_the_model(desk, model):
    said = f"The roof is slate. {HIDDEN}"
    blocks = [{"type": "text", "text": text} for text in ("The door is oak. <Private>", "Zanzibar", "</private>")]
    reply = {"role": "assistant", "content": "<think>Zanzibar has tiles.</think>The wall is stone."}
    transcript = await desk.file(HIDDEN, said, {"role": "user", "content": blocks}, reply, title="Divorcing", name=said)
    spoken = [message.content for message in transcript.messages]
    assert spoken == ["", "The roof is slate.", "The door is oak.", "The wall is stone."]
    assert transcript.title == "The roof is slate."

    await desk.update_transcript(transcript_id=transcript.transcript_id, messages=[{"role": "user", "content": said}])
    page = await desk.create_page(wiki="Notes", title=said, content=f"{said} <pri", tags=[said])
    await desk.edit_page(page_id=page.page_id, find="<pri", text="<private>Zanzibar")
    await desk.append_timeline(page_id=page.page_id, event=said, source=said)
    await desk.update_wiki(wiki="Notes", content=said, base_revision=1)
    await desk.describe_wiki(wiki="Notes", description=said, guide=said)
    await desk.drain()
    model.respond = {"sentences": []}
    await desk.ask(wiki="Notes", question=f"What is the roof? {HIDDEN}")

    desk.services.search.rebuild(desk.wiki)
    assert files_holding(desk.services.settings.home, "Zanzibar") == []
    assert "Zanzibar" not in str([request.body for request in model.requests])


async def test_a_wholly_private_conversation_files_nothing_and_calls_no_model(desk, model):
    transcript = await desk.file(HIDDEN, title="Plans")
    assert (transcript.title, transcript.status) == ("Untitled", "ingested")
    assert await desk.pages() == {}
    assert model.requests == []
    assert_sound(desk)


def test_an_import_drops_it_before_anything_is_sent(tmp_path):
    (tmp_path / "note.md").write_text("<private>\n# Zanzibar\n</private>\nThe roof is slate. %% Zanzibar %%\n")
    (tmp_path / "chat.txt").write_text("User: Hi <private>a\nAssistant: Zanzibar\nUser: b</private>\nAssistant: Hello")
    (tmp_path / "all.json").write_text(json.dumps([{"role": "user", "content": HIDDEN}]))
    titled = {"title": "Zanzibar trip", "messages": [{"role": "user", "content": f"The door is oak. {HIDDEN}"}]}
    (tmp_path / "titled.json").write_text(json.dumps(titled))
    found = [one for one in read_path(tmp_path) if isinstance(one, Conversation)]
    assert len(found) == 3
    assert "Zanzibar" not in str(found)
