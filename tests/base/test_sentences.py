"""Where sentences end."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikifold.base.language.sentences import fragment_spans, possible_ends, sentence_spans, split_sentences
from wikifold.wiki.forgetting import passages

# A bar stands where a sentence ends.
TEXTS = """\
Dr. Okafor saw Mrs. Lima at 9 a.m. on Monday.| She is fine.
Use a queue, e.g. Kafka or NATS.| It costs approx. 40 euros incl. tax.
Bring pens, paper, etc. and a laptop.| Bring ink, etc.| We start at nine.
Acme Inc. signed on Jan. 5 in St. Louis.| No.| Room No. 5 is free.
J. A. Smith met John F. Kennedy.| We chose Plan B.| It is cheaper.| So am I.| Thanks.
The recipe is by J. Smith.| Proof it at 24 C.| Roll it tightly.
We moved to Python 3.12.| Pin v2.4.1 for now.| 2.5 is broken.
Edit config.yaml and .env first.| Then run ./deploy.sh on ASP.NET.| README.md says so.
See https://example.com/a.B?x=1.Y for more.| It is at https://example.com/docs.| Mail ana.Lima@example.com too.
the db is down.| is it done?| yes!| shipped it
Well... maybe not.| Really?!| I had no idea.
**We ship on Friday.**| *It is late.*| _Go home._| Sleep.
Run `git commit -m "Fix it. Now"` first.| Then push.
Read [Part 1. The start](https://example.com/1) first.| Then ask.
She said "stop."| "Is it done?" she asked.| It failed (again!) on Monday.| (We checked.)| Ship it.
It broke :( I tried.| The 27" screen came.| It is big.| Good :)
我们周五发布。|数据库是Postgres 16.2。|详见https://example.com/a。|可以吗？|好！
金曜日にリリースします。|いいですか？|はい！
Wir treffen uns am 3. März in Köln.| Nimm z. B. Postgres bzw. MySQL.| Das reicht.
¿Vienes mañana?| Sí, con la Sra. López.""".splitlines()

PROSE = st.lists(st.sampled_from([*"aB1 .!?…:。！？\"”')*`[\n\r\t", "Dr", ". ", "http://"])).map("".join)


@pytest.mark.parametrize("text", [*TEXTS, "A line that was\nwrapped|\n\nA paragraph|\r\n\r\nAnother"])
def test_sentences_end_where_a_reader_would_end_them(text):
    assert split_sentences(text.replace("|", "")) == [sentence.strip() for sentence in text.split("|")]


@pytest.mark.parametrize("spans_of", [sentence_spans, fragment_spans])
@given(text=PROSE)
def test_spans_leave_out_nothing_but_space(spans_of, text):
    parts = [text[start:end] for start, end in spans_of(text)]
    assert all(part and part == part.strip() for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_every_stop_is_a_possible_end():
    text = 'Dr. Lima: "No!" It is v1.2。Yes'
    assert [text[:end] for end in possible_ends(text)] == ["Dr.", text.removesuffix("Yes")]
    assert [text[start:end] for start, end in fragment_spans(text, ":", closers=True)] == [
        *("Dr.", "Lima:", '"No!"', "It is v1.2。", "Yes")
    ]


@given(text=PROSE)
def test_forgotten_sentences_are_cut_as_when_their_hashes_were_stored(text):
    stored = re.split(r"(?<=[.!?…])\s+|(?<=[.!?…][”’\"')])\s+|(?<=[。！？])|[\r\n]+", text)
    assert [text[start:end] for start, end in passages.sentence_spans(text)] == [*filter(None, map(str.strip, stored))]
