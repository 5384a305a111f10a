import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.awkward import awkward_markdown
from tests.support.invariants import assert_sound
from tests.support.plans import add, read_briefing, source, supersede
from tests.support.traces import files_holding, rows_with
from tests.support.undoing import summary
from wikifold.base.errors import ForbiddenError, InvalidInputError
from wikifold.base.language.sentences import split_sentences
from wikifold.markdown.blocks import parse
from wikifold.store.tables import Change, Entity, Message, Page, SavedPlan, Statement, Transcript
from wikifold.wiki.forgetting.text.eraser import ErasedSpan, Eraser

MARK = "zebracorn"
PRIVATE, NEIGHBOUR = f"The gate colour is {MARK}.", "The roof is flat."


def plan(model, make):
    model.script.append(lambda request: {"left_out": "Nothing."} | make(read_briefing(request.briefing)))


def assert_gone(desk, words=MARK):
    assert rows_with(desk.services, words) == []
    assert files_holding(desk.services.settings.home, words) == []
    assert_sound(desk)


async def forget(desk, text=MARK, gone=MARK):
    """Forgets it, and checks that some words are nowhere."""
    desk.services.search.rebuild(desk.wiki)  # so that they are on disk
    assert rows_with(desk.services, gone)
    report = await desk.forget_text(wiki=desk.wiki, text=text)
    assert_gone(desk, gone)
    assert (await desk.search(query=f'"{gone}"', mode="keyword")).results == []
    return report


async def facts(desk, title="Notes"):
    lines = (await desk.page(title)).content.splitlines()
    return [line[2:].partition(" [Ana, ")[0] for line in lines if line.startswith("- ")]


def changes(desk):
    return sorted(desk.rows(Change), key=lambda change: change.number)


def said(desk):
    arrived = {transcript.id: transcript.created_at for transcript in desk.rows(Transcript)}
    return [one.content for one in sorted(desk.rows(Message), key=lambda one: (arrived[one.transcript_id], one.number))]


@pytest.fixture
async def private(desk):
    await desk.file(NEIGHBOUR, on="2026-01-01")
    return await desk.file(
        f"{PRIVATE} The door is red.", on="2026-03-01", title=f"Gates and {MARK}", external_id=f"{MARK}-1"
    )


async def test_a_word_goes_from_everywhere_and_its_neighbours_stay_with_no_model_call(desk, model, private):
    before = await desk.page()
    preview = await desk.forget_text(wiki=desk.wiki, text=MARK, preview=True)
    assert ([entry.text for entry in preview.removed], await desk.page()) == ([PRIVATE], before)

    report = await forget(desk)
    assert report.model_dump(exclude={"preview", "messages"}) == preview.model_dump(exclude={"preview", "messages"})
    assert [entry.where for entry in report.messages] == [entry.where for entry in preview.messages]
    assert await facts(desk) == [NEIGHBOUR, "The door is red."]
    assert said(desk) == [NEIGHBOUR, "The gate colour is [forgotten]. The door is red."]
    assert (await desk.get_transcript(transcript_id=private.transcript_id)).title == "Gates"
    assert len(model.requests) == 2
    with pytest.raises(InvalidInputError, match="can't be undone"):
        await desk.undo(change_id=changes(desk)[-1].id)


async def test_a_text_that_is_nowhere_changes_nothing(desk, private):
    count = len(changes(desk))
    assert (await desk.forget_text(wiki=desk.wiki, text="zebra")).places == {}
    assert len(changes(desk)) == count


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Zoë Quillfeather", "ZOË   quillfeather"),
        (unicodedata.normalize("NFD", "Zoë Quillfeather"), "Zoë Quillfeather"),
        ("Zoë\nQuillfeather", "Zoe Quillfeather"),
        ("**Zoë** Quill**feather**", "Zoë Quillfeather"),
        ("Zoë Quillfeather", "*Zoë*\r\n`Quillfeather`"),
        ("Ｚｏë\u00a0Quill\u00adfeather", "Zoë Quillfeather"),
        ("[Zoë](https://example.com/a) Quillfeather", "Zoë Quillfeather"),
        ("4111 1111-2222", "411111112222"),
        ("41112222", "4111 2222"),
        ("95,000", "95000"),
        ("山田太郎", "山田太郎"),
        ("किताब", "किताब"),
    ],
)
async def test_it_is_found_however_it_is_written(desk, stored, typed):
    await desk.say(f"We asked {stored} about it.")
    await desk.forget_text(wiki=desk.wiki, text=typed)
    assert said(desk)[0].replace("*", "").replace("[[", "[") == "We asked [forgotten] about it."


async def test_only_whole_words_go(desk):
    await desk.file("Ann is planning the annual trip with Anna. Ann's bag is packed.")
    await desk.forget_text(wiki=desk.wiki, text="Ann")
    assert said(desk) == ["[forgotten] is planning the annual trip with Anna. [forgotten]'s bag is packed."]


@pytest.mark.parametrize("text", ["", " ", "a", "42", "!!!", "the", "It is", "und", "[forgotten]"])
async def test_a_short_or_common_text_is_refused(desk, text):
    with pytest.raises(InvalidInputError, match=r"too (short|common) to forget"):
        await desk.forget_text(wiki=desk.wiki, text=text)


@pytest.mark.parametrize(
    ("block", "left"),
    [
        (f"Ana has {MARK}.", None),
        (f"The roof is flat. Ana has {MARK}. The door is red.", "The roof is flat. The door is red."),
        (f"[ ] Call {MARK}. Order the tiles.", "[ ] Order the tiles."),
        (f"The offsite is in Lisbon; the colour is {MARK}.", "The offsite is in Lisbon."),
        (f"The colour is {MARK}, and the offsite is in Lisbon.", "The offsite is in Lisbon."),
        (f"The offsite is in Lisbon and Ana's cat is {MARK}.", "The offsite is in Lisbon."),
        (f"Ana Lima and Tom Reed have {MARK}.", None),
        (f"Ana Lima's new personal mobile phone number is {MARK}.", None),
        (f"Ana (aka {MARK}) owns billing.", "Ana owns billing."),
        (
            f"{MARK} is cheap, but has a monthly minimum that small studios never reach.",
            "[forgotten] is cheap, but has a monthly minimum that small studios never reach.",
        ),
        (f"The team is Ana, {MARK} and Tom.", "The team is Ana, [forgotten] and Tom."),
        (
            f"Friday's deploy was approved by [[{MARK}]] after the load test passed.",
            "Friday's deploy was approved by [forgotten] after the load test passed.",
        ),
        (f"Steps:\n  - Ask {MARK}\n  - Lock the door", "Steps:\n  - Lock the door"),
        (f"Run it:\n\n  ```\n  ssh {MARK}\n  ```", "Run it:\n\n  ```\n  ssh [forgotten]\n  ```"),
    ],
)
async def test_what_is_left_reads_well(desk, block, left):
    await desk.create_page(wiki=desk.wiki, title="Notes", content=f"- First.\n- {block}\n- Last.\n")
    await forget(desk)
    lines = ["- First.", *(f"- {left}".split("\n") if left else []), "- Last."]
    assert list(filter(None, (await desk.page()).content.split("\n"))) == list(filter(None, lines))


async def test_comments_lose_only_the_words(desk):
    content = f"The roof is flat. %% ask {MARK} %%\n\n%%\nTo do:\n\n- call {MARK}\n%%\n"
    await desk.create_page(wiki=desk.wiki, title="Notes", content=content)
    await forget(desk)
    assert desk.rows(Page)[0].content == content.replace(MARK, "[forgotten]")


@given(
    awkward_markdown(), st.sampled_from(["paragraph", "bullet", "heading", "inner", "quote", "title", "example", "1"])
)
def test_any_page_loses_the_word_and_keeps_its_other_blocks(content, word):
    eraser = Eraser(lambda text: [ErasedSpan(*found.span()) for found in re.finditer(rf"(?i)\b{word}\b", text)])
    erased = eraser.markdown(content)
    assert not eraser.spans(erased)
    assert {piece.hash for piece in parse(content) if piece.is_block and not eraser.spans(piece.source)} <= {
        piece.hash for piece in parse(erased)
    }


async def test_a_table_keeps_its_shape(desk):
    table = f"| Who | Code |\n|---|---|\n| Ana | {MARK} |\n| Tom | 1234 |\n"
    await desk.create_page(wiki=desk.wiki, title="Notes", content=table)
    await forget(desk)
    assert (await desk.page()).content == table.replace(MARK, "[forgotten]")


@pytest.mark.parametrize("as_pasted", ["{text}", "- {text} {citation}", "{text} Ana, 2026-03-01", "{text}2"])
@pytest.mark.usefixtures("unverified_filing")
async def test_a_whole_statement_takes_its_source_sentence_and_what_was_made_of_it(desk, model, as_pasted):
    await desk.file(NEIGHBOUR)
    text = "Ana has a chronic illness, diagnosed in March."
    names = {"tags": ["illness"], "summary": "The roof is flat. Its owner is chronically ill.", "rests_on": ["b1"]}
    plan(
        model,
        lambda b: {
            "pages": [{"page": b.pages["Notes"]} | names],
            "add": [add(b.pages["Notes"], text, quote="told me in March", heading="Illness")],
        },
    )
    message = f"Hello. The doctor told me in March that it is {MARK} for life. Bye."
    talk = await desk.file(message, on="2026-03-01", title=f"Living with {MARK}")
    citation = f"[Ana, 2026-03-01](Transcript:{talk.transcript_id}#m1)"
    await forget(desk, as_pasted.format(text=text, citation=citation))
    await desk.file(message, on="2026-03-01", title=f"Living with {MARK}")
    assert said(desk)[1:] == ["Hello. [forgotten]. Bye."]
    for words in ("chronic", "illness", MARK):
        assert_gone(desk, words)
    assert (await desk.page()).content.startswith("## Executive Summary\n\nThe roof is flat.\n")


@pytest.mark.usefixtures("unverified_filing")
async def test_a_source_sentence_takes_the_statement_that_rewords_it(desk, model):
    await desk.file(NEIGHBOUR)
    plan(model, lambda b: {"add": [add(b.pages["Notes"], f"Ana's vice is {MARK}.", quote="I bet on races")]})
    await desk.file("Sadly I bet on races every week.")
    await forget(desk, "Sadly I bet on races every week")
    assert await facts(desk) == [NEIGHBOUR]


@pytest.mark.usefixtures("unverified_filing")
async def test_another_fact_from_the_same_sentence_stays(desk, model):
    adds = [
        add("new1", "Ana cannot eat nuts.", quote=f"allergic to {MARK}"),
        add("new1", "Ana lives in Porto.", quote="live in Porto"),
    ]
    model.script = [{"pages": [{"page": "new1", "title": "Notes"}], "add": adds}]
    await desk.file(f"I am allergic to {MARK} and live in Porto.")
    await forget(desk, "Ana cannot eat nuts.")
    assert (await facts(desk), said(desk)) == (["Ana lives in Porto."], ["I am [forgotten] and live in Porto."])


async def test_what_it_superseded_stays_outdated_until_that_change_is_undone(desk, model):
    await desk.file("The gate colour is teal. The roof is flat.", on="2026-01-01")
    plan(model, lambda b: {"supersede": [supersede(b.handle("gate"), PRIVATE)]})
    await desk.file(PRIVATE, on="2026-03-01")
    filing = changes(desk)[-1]
    report = await forget(desk)
    assert [entry.text for entry in report.left_superseded] == ["The gate colour is teal."]
    assert (await facts(desk), "teal" in str((await desk.page()).timeline)) == ([NEIGHBOUR], True)

    await desk.undo(change_id=filing.id)
    assert await facts(desk) == ["The gate colour is teal.", NEIGHBOUR]
    assert_gone(desk)


async def test_a_corrected_message_and_a_superseded_statement_lose_it(desk, model, private):
    await desk.update_transcript(
        transcript_id=private.transcript_id,
        messages=[{"role": "user", "name": "Ana", "content": "The colour is mauve."}],
    )
    await desk.drain()
    assert MARK in str((await desk.page()).timeline)
    await forget(desk)
    assert "The colour is mauve." in await facts(desk)


async def test_a_consolidated_paragraph_falls_back_into_its_other_statements(desk, model, private):
    text = f"Under a flat roof and behind a red door, the gate colour is {MARK}."
    plan(model, lambda b: {"consolidate": [{"statements": list(b.statements), "text": text}]})
    await desk.file("About the gate.")
    await forget(desk)
    assert await facts(desk) == [NEIGHBOUR, "The door is red."]


async def test_a_sentence_of_a_consolidated_paragraph_takes_its_own_statement(desk, model, private):
    sentence = f"As for the gate, {MARK} is its colour."
    text = f"The flat roof tops a red door. {sentence}"
    plan(model, lambda b: {"consolidate": [{"statements": list(b.statements), "text": text}]})
    await desk.file("About the gate.")
    await forget(desk, sentence, gone="colour")
    assert await facts(desk) == [NEIGHBOUR, "The door is red."]


async def test_two_statements_that_come_to_say_the_same_are_shown_once(desk, model):
    await desk.file(NEIGHBOUR)
    plan(model, lambda b: {"add": [add(b.pages["Notes"], f"{NEIGHBOUR} {PRIVATE}")]})
    await desk.file(f"{NEIGHBOUR} {PRIVATE}")
    await forget(desk)
    assert await facts(desk) == [NEIGHBOUR]


@pytest.mark.usefixtures("unverified_filing")
async def test_names_of_every_kind(desk, model):
    page_id = (await desk.file(NEIGHBOUR)).receipt.pages[0].page_id
    words = {
        "title": f"Notes and {MARK}",
        "shelf": MARK,
        "tags": [MARK, "home"],
        "summary": PRIVATE,
        "rests_on": ["b1"],
    }
    model.script = [
        {
            "pages": [{"page": page_id} | words],
            "add": [add(page_id, "The door is red.", heading=f"{MARK} doors")],
            "name": [{"name": MARK, "page": page_id}],
            "left_out": f"Nothing else about {MARK}.",
        }
    ]
    await desk.file(f"The door is red. {PRIVATE}")
    await desk.create_page(wiki=desk.wiki, title="Index", content=f"See Page:{page_id}.\n")
    await desk.describe_wiki(wiki=desk.wiki, name=f"Home of {MARK}", description=f"On {MARK}.", guide=f"Skip {MARK}.")
    await desk.update_wiki(wiki=desk.wiki, content=f"Welcome. Ask {MARK}.\n", base_revision=1)
    await desk.append_timeline(page_id=page_id, event=f"Met {MARK}", source="Ana")
    await desk.dream_now(apply=False)
    await forget(desk)
    page, wiki = await desk.page(), await desk.get_wiki(wiki=desk.wiki)
    assert (page.shelf, page.tags, desk.rows(Entity), wiki.name) == ("", ["home"], [], "Home")
    assert "doors\n\n- The door is red." in page.content
    assert wiki.content.startswith("Welcome.\n")


async def test_links_to_a_page_that_loses_its_title_still_lead_there(desk):
    page_id = (await desk.create_page(wiki=desk.wiki, title=f"{MARK} project", content="It is on time.")).page_id
    await desk.create_page(
        wiki=desk.wiki, title="Notes", content=f"See [[{MARK} project]].\n\n[{MARK}](Page:{page_id})\n"
    )
    await forget(desk)
    assert (await desk.page()).content == f"See Page:{page_id}.\n\nPage:{page_id}\n"
    assert (await desk.page("project")).page_id == page_id


@pytest.mark.usefixtures("unverified_filing")
async def test_a_title_that_gives_a_statement_away_goes_from_links_too(desk, model):
    text = f"Ana is being treated for {MARK} fever."
    model.script = [
        {"pages": [{"page": "new1", "title": f"{MARK} treatment"}], "add": [add("new1", text, quote="unwell")]}
    ]
    page_id = (await desk.file("I am unwell.")).receipt.pages[0].page_id
    await desk.create_page(wiki=desk.wiki, title="Notes", content=f"See [{MARK} treatment](Page:{page_id}).\n")
    await forget(desk, text)
    assert list(await desk.pages()) == ["Notes"]


async def test_a_speaker_becomes_someone_and_keeps_their_facts(desk):
    await desk.file(NEIGHBOUR, name=MARK.title(), on="2026-01-01")
    await desk.file("The door is red.", role=f"Tom {MARK}", name=None, on="2026-01-02")
    await forget(desk)
    content = (await desk.page()).content
    assert f"{NEIGHBOUR} [Someone, 2026-01-01]" in content
    assert "The door is red. [Tom, 2026-01-02]" in content


async def test_a_page_with_nothing_else_goes(desk):
    await desk.file(PRIVATE)
    assert len((await forget(desk)).pages_deleted) == 1
    assert await desk.pages() == {}


async def test_every_earlier_change_can_be_undone_and_redone_without_the_words(desk, model, private):
    await desk.file(f"The long survey of the north field was done by {MARK} in early spring.")
    await desk.edit(await desk.page(), "The door is red.", f"The door is blue. Ask {MARK}.")
    earlier = changes(desk)[1:]
    await forget(desk)
    after = (await desk.page()).content
    undoings = [await desk.undo(change_id=change.id) for change in reversed(earlier)]
    assert await desk.pages() == {}
    for undoing in reversed(undoings):
        await desk.undo(change_id=undoing.change_id)
        assert_gone(desk)
    assert (await desk.page()).content == after


async def test_a_plan_in_flight_is_void(desk):
    await desk.say(f"{PRIVATE} {NEIGHBOUR}")
    (job,) = desk.librarian.claim(desk.wiki, 1).jobs
    await desk.librarian.plan(job)
    assert desk.rows(SavedPlan)
    await forget(desk)
    desk.librarian.commit(job)
    await desk.drain()
    assert NEIGHBOUR in await facts(desk)
    assert_gone(desk)


async def test_the_keyless_librarian_files_no_sentence_whose_point_is_gone(local_desk):
    await local_desk.say(f"The gate colour of our warehouse is {MARK}. We deploy the billing service on Tuesdays.")
    await forget(local_desk)
    await local_desk.drain()
    assert [statement.text for statement in local_desk.rows(Statement)] == [
        "We deploy the billing service on Tuesdays."
    ]


async def test_the_keyless_librarians_summary_is_left_with_no_gap(local_desk):
    said = (
        "The team offsite is in Lisbon from 12 to 14 May.",
        "The offsite hotel in Alfama has six single rooms.",
        "Flights to the offsite may cost up to 250 euros.",
        "Marco leads the roadmap workshop at the offsite.",
    )
    await local_desk.file(*said, title="Team offsite")
    words = {"Lisbon", "Alfama", "euros", "Marco"}
    for _ in range(2):
        before = await summary(local_desk)
        word = min(word for word in words if word in before)
        await forget(local_desk, word, gone=word)
        after = await summary(local_desk)
        assert after
        assert all(sentence in said for sentence in split_sentences(after))


async def test_a_preview_shows_nothing_of_a_conversation_whose_arrival_was_undone(desk):
    await desk.say(PRIVATE)
    await desk.undo(change_id=changes(desk)[-1].id)
    assert "gate" not in str(await forget(desk))


async def test_the_history_shows_the_change_without_the_words(desk, private):
    await forget(desk)
    for change in (await desk.get_history(wiki=desk.wiki)).changes:
        assert MARK not in str(await desk.get_change(change_id=change.change_id))


async def test_filing_goes_on_from_the_same_sentence_of_a_long_message(desk):
    sentences = [f"Crate {number} holds {MARK if number < 50 else 'apples'} and more." for number in range(3000)]
    await desk.say(" ".join(sentences))
    await desk.round()

    def rest():
        return said(desk)[0][desk.rows(Transcript)[0].next_offset :]

    before = rest()
    assert 0 < len(before) < len(said(desk)[0])
    await forget(desk)
    assert rest() == before


async def test_it_needs_the_right_to_edit_and_spares_other_wikis(desk, private):
    await desk.create_wiki(name="Other")
    await desk.create_page(wiki="Other", title="Codes", content=PRIVATE)
    reader = desk.stranger()
    await desk.share_wiki(wiki=desk.wiki, user="Stranger", role="reader")
    with pytest.raises(ForbiddenError):
        await reader.forget_text(wiki=desk.wiki, text=MARK, preview=True)
    await desk.share_wiki(wiki=desk.wiki, user="Stranger", role="editor")
    await reader.forget_text(wiki=desk.wiki, text=MARK)
    assert [result.title for result in (await desk.search(query=MARK, mode="keyword")).results] == ["Codes"]


async def test_the_conversation_can_still_be_forgotten_whole(desk, model, private):
    plan(model, lambda b: {"confirm": [{"statement": b.handle("roof"), "sources": source(1, "still flat")}]})
    await desk.file(f"It is still flat, says {MARK}.")
    await forget(desk)
    await desk.forget_transcript(transcript_id=private.transcript_id)
    assert [statement.text for statement in desk.rows(Statement)] == [NEIGHBOUR]
    assert_gone(desk)


# Coming back

TALK = [
    {"role": "user", "name": "Ana", "content": f"Please note that the gate colour is {MARK}."},
    {"role": "assistant", "content": f"Noted: {MARK} opens the gate. Shall I"},
]
MORE = [{"role": "user", "name": "Ana", "content": "The door is red."}, {"role": "assistant", "content": f"So {MARK}."}]
FINISHED = [TALK[0], TALK[1] | {"content": TALK[1]["content"] + " tell Tom?"}]


@pytest.mark.parametrize("external_id", [None, "chat-1", f"chat-{MARK}"])
@pytest.mark.parametrize("copy", [TALK, TALK[:1], TALK + MORE], ids=["same", "shorter", "longer"])
async def test_a_copy_is_the_same_conversation_and_restores_nothing(desk, external_id, copy):
    options = {"external_id": external_id, "title": f"About {MARK}"}
    first = await desk.file(*TALK, **options)
    await forget(desk)
    await desk.file("The gate is green.")
    for _ in range(2):
        assert (await desk.file(*copy, **options)).transcript_id == first.transcript_id
    assert len(said(desk)) == max(len(copy), len(TALK)) + 1
    assert_gone(desk)


@pytest.mark.parametrize(
    ("copy", "options"),
    [(FINISHED, {}), (FINISHED, {"external_id": "chat-1"}), (TALK + MORE, {"external_id": "chat-2"})],
)
async def test_a_finished_message_or_a_new_id_restores_nothing(desk, copy, options):
    await desk.file(*TALK, external_id="chat-1")
    await forget(desk)
    await desk.file(*copy, **options)
    assert_gone(desk)


async def test_a_correction_from_an_old_copy_restores_nothing(desk, private):
    await forget(desk)
    messages = [{"role": "user", "name": "Ana", "content": f"Hello. {PRIVATE} The door is blue."}]
    await desk.update_transcript(transcript_id=private.transcript_id, messages=messages)
    await desk.drain()
    assert "The door is blue." in await facts(desk)
    assert_gone(desk)


async def test_the_request_to_forget_it_arrives_without_it(desk, private):
    asked = {"role": "user", "content": f"Please forget {MARK} for good.", "at": changes(desk)[-1].at}
    await forget(desk)
    await desk.file(asked, {"role": "assistant", "content": f"I have erased {MARK}."})
    assert_gone(desk)


@pytest.mark.parametrize("external_id", [None, "chat-1", "chat-2"])
async def test_a_person_may_say_it_anew(desk, external_id):
    await desk.file(*TALK, external_id="chat-1")
    await forget(desk)
    anew = f"The shed colour is {MARK}."
    await desk.file(*(TALK if external_id == "chat-1" else []), anew, external_id=external_id, on="2026-05-01")
    assert anew in await facts(desk)
    assert sum(MARK in content for content in said(desk)) == 1


async def test_only_the_preview_shows_a_messages_words(desk):
    await desk.file("The new salary for the baker is 71,300 euros a year.")
    reports = [
        await desk.forget_text(wiki=desk.wiki, text="71,300 euros", preview=preview) for preview in (True, False)
    ]
    assert [("71,300" in one.messages[0].text, "[forgotten]" in one.messages[0].text) for one in reports] == [
        (True, False),
        (False, True),
    ]
