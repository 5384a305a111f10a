"""Awkward queries find the right page first, and none is an error."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikifold.operations.search import search

PAGES = {
    "On-call": "Ask O'Brien before paging anyone. Don't restart the queue.",
    "Brien's rota": "The rota changes on Mondays.",
    "North entrance": "Deliveries come to gate 14, and cost 1,200 a month.",
    "South entrance": "Deliveries come to gate 15, and cost 200 a month.",
    "Flags": "Pass foo-bar to switch it on, and set retry_limit in the file.",
    "Placeholders": "Foo bar, foo and bar are placeholder names. Retry, limit, and retry the limit.",
    "Engine": "The engine is written in C++ for speed.",
    "Launcher": "The launcher is written in C# for Windows.",
    "Firmware": "The firmware is written in C for size.",
    "Lunch": "We meet at the café by the Straße.",
    "Builds": "Everything is compiled overnight, on the servers that we bought.",
    "Clusters": "Kubernetes runs the staging environment.",
    "会议记录": "我们决定下周把数据库迁移到新的服务器上。",
    "旅行": "来週は東京で会議があります。猫も一緒です。",
    "여행": "다음 주에 서울에서 만나요.",
    "Поездка": "Встреча пройдёт в Новосибирске.",
    "यात्रा": "बैठक दिल्ली में होगी।",
    "Release 🚀": "Version 3.11 is out.",
    "Older release": "Version 11.3 had 3 bugs and 11 fixes.",
    "Strategy": "We use a blue green deployment for the shop.",
    "Colours": "Green deployment, blue deployment: green and blue are colours, green blue green.",
    "Hamlet": "To be or not to be.",
    "who": "Shows the people logged in.",
    "Empty page": "",
    "Outline": "## Unwritten appendix\n\n## Code\n\n```sh\nrsync --archive a b\n```",
}
FIRST = {
    "O'Brien": "On-call",
    "o’brien's paging": "On-call",
    '"restart the queue': "On-call",
    "14": "North entrance",
    "gate 15": "South entrance",
    "1200": "North entrance",
    "foo-bar": "Flags",
    "retry_limit": "Flags",
    "C++": "Engine",
    "c#": "Launcher",
    "C": "Firmware",
    "what is written in C#?": "Launcher",
    "cafe": "Lunch",
    "STRASSE": "Lunch",
    "compiling": "Builds",
    "buy": "Builds",
    "kubernets": "Clusters",
    "kuberentes staging": "Clusters",
    "compilng": "Builds",
    "迁移": "会议记录",
    "東京": "旅行",
    "猫": "旅行",
    "서울": "여행",
    "новосибирсце": "Поездка",
    "दिल्ली": "यात्रा",
    "🚀": "Release 🚀",
    "3.11": "Release 🚀",
    '"blue green deployment"': "Strategy",
    '"deployment shop" overnight shop': "Strategy",
    "to be or not to be": "Hamlet",
    "who": "who",
    "empty": "Empty page",
    "appendix": "Outline",
    "--archive": "Outline",
    "title:(kubernetes AND NOT*": "Clusters",
}
NONSENSE = ["xqzvk", "flibbertigibbet zorblax", "asdfgh jklqwe", "zzzzqqq 98765", "", "   ", '"', "?!*", "鑫龘"]


@pytest.fixture
async def filled(wiki, settle):
    for title, content in PAGES.items():
        await wiki.write(title, content)
    await settle()
    return wiki


async def test_the_right_page_comes_first(filled, mode):
    found = {query: next(iter(await filled.titles(query, mode=mode)), None) for query in FIRST}
    assert found == FIRST


async def test_nonsense_finds_nothing(filled, mode):
    assert {query: titles for query in NONSENSE if (titles := await filled.titles(query, mode=mode))} == {}


async def test_a_phrase_leaves_out_pages_that_only_have_its_words(filled, mode):
    assert await filled.titles("“blue green deployment”", mode=mode) == ["Strategy"]


async def test_meaning_finds_what_shares_no_word(wiki):
    await wiki.write("Fleet", "The car needs new tyres before winter.")
    await wiki.write("Sourdough", "Feed the starter twice a day.")
    await wiki.write("Time off", "Staff get 25 days of paid leave each year, booked through the HR portal.")
    await wiki.write("Authentication", "Users who cannot sign in should reset their password through SSO.")
    asked = {"automobile": ["Fleet"], "vacation policy": ["Time off"], "login": ["Authentication"], "volcano": []}
    assert {query: await wiki.titles(query) for query in asked} == asked
    assert await wiki.titles("automobile", mode="keyword") == []


async def test_very_long_text_is_neither_refused_nor_lost(wiki):
    await wiki.write("Dump", "!" * 3000 + " " + "x" * 3000 + "，字" * 2000 + " needle")
    assert await wiki.titles("needle " + "and hay, " * 5000) == ["Dump"]


def test_any_text_is_a_query(filled):
    awkward = st.sampled_from([*"\"'-_#+ :*\\", "a", "in may", "31 feb", "2023-13", "字"])

    @given(st.text() | st.lists(awkward).map("".join))
    def ask(query):
        search(filled.ctx, query, filled.wiki)

    ask()
