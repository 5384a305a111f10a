import io
import json

import pytest

from tests.features.importers.samples import FILES, read, texts
from wikifold.base.decoding import decoded, edit_text, read_text
from wikifold.base.errors import UnreadableError

NOTES = {
    "cp1252": "Réunion avec Hélène: le budget est validé, et la livraison est prévue pour février.\nÀ bientôt.\n",
    "cp1250": "Spotkanie z Łukaszem przełożono na środę, ponieważ sala była zajęta.\nProszę o potwierdzenie.\n",
    "cp1251": "Встреча с поставщиком перенесена на четверг.\nБюджет утверждён.\n",
    "cp1253": "Η συνάντηση με τον προμηθευτή μεταφέρθηκε για την Πέμπτη.\nΟ προϋπολογισμός εγκρίθηκε.\n",
    "cp932": "取引先との打ち合わせは木曜日に変更になりました。\n予算は承認されました。\n",
    "gbk": "与供应商的会议改到了星期四下午。\n预算已经得到批准。\n",
}


@pytest.mark.parametrize("code_page", NOTES)
def test_a_short_note_reads_the_same_in_its_code_page_and_in_unicode(code_page):
    for encoding in (code_page, "utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert read_text(NOTES[code_page].encode(encoding))[0] == NOTES[code_page]


@pytest.mark.parametrize("note", NOTES.values(), ids=NOTES)
@pytest.mark.parametrize("damage", [b"\xff", b"\x92", b"\xe9"])
def test_a_bad_byte_is_named_by_its_line(note, damage):
    with pytest.raises(UnreadableError, match=r"line 2 has a byte that is not valid UTF-8.*save the file as UTF-8"):
        read_text(note.encode().replace(b"\n", b"\n" + damage, 1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_that_ends_inside_a_character_is_refused(encoding):
    conversations, (problem,) = read(NOTES["cp932"].rstrip().encode(encoding)[:-1])
    assert (conversations, problem.notice, "cut off" in problem.reason) == ([], False, True)


@pytest.mark.parametrize("before", [0, 1, 17, 199_998, 199_999, 200_000, 450_001])
@pytest.mark.parametrize("word", ["é", "–", "я", "日", "🚀"])
def test_clean_utf8_is_read_wherever_its_first_character_stands(before, word):
    text = ("GIF89a " * before)[1:before] + word
    assert read_text(text.encode()) == (text, "utf-8")


def test_a_code_page_is_known_by_a_late_accent():
    text = "word " * 100_000 + NOTES["cp1252"]
    assert read_text(text.encode("cp1252"))[0] == text


@pytest.mark.parametrize("text", ['<meta charset="koi8-r">', "# coding: cp1251\n", "\x1b[31mfailed\x1b[0m"])
def test_plain_text_is_no_guess_whatever_it_says(text):
    assert read_text(text.encode()) == (text, "utf-8")


def test_a_stray_byte_before_the_first_accent_garbles_nothing():
    data = b"The caf\xe9 on the corner is closed for the whole of the month.\n" + NOTES["cp1252"].encode()
    assert NOTES["cp1252"] in decoded(io.BytesIO(data)).read()


@pytest.mark.parametrize("name", ["session.jsonl", "piped"])
def test_a_log_loses_only_its_damaged_line(name):
    damaged = json.dumps({"type": "user", "message": {"role": "user", "content": "BAD"}}).encode()
    first, rest = FILES["claude code"].encode().split(b"\n", 1)

    (conversation,), (notice,) = read(b"\n".join([first, damaged.replace(b"BAD", b"a\xffb"), rest]), name)

    assert texts(conversation) == texts(read(FILES["claude code"])[0][0])
    assert (notice.notice, "line 2 has a byte" in notice.reason) == (True, True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_an_edit_keeps_the_encoding_and_line_endings(encoding):
    text = NOTES["cp1252"].replace("\n", "\r\n")
    edited = edit_text(text.encode(encoding), lambda text: text.replace("Hélène", "X"))
    assert edited == text.replace("Hélène", "X").encode(encoding)
