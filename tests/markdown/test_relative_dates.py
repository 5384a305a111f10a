from datetime import date

import pytest

from wikifold.markdown.relative_dates import resolve_relative_dates


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        ("yesterday", "2022-03-08"),
        ("the day before yesterday", "2022-03-07"),
        ("tomorrow", "2022-03-10"),
        ("last Wednesday", "2022-03-02"),
        ("last week", "the week of 2022-02-28"),
        ("last weekend", "the weekend of 2022-03-05"),
        ("next month", "2022-04"),
        ("two years ago", "2020"),
        ("next Friday", "2022-03-11 or 2022-03-18"),
        ("next Monday", "2022-03-14"),
        ("gestern", "2022-03-08"),
        ("昨天", "2022-03-08"),
    ],
)
def test_a_relative_date_is_counted_from_the_day_given(words, meaning):
    assert resolve_relative_dates(f"Done {words}.", date(2022, 3, 9)) == [(words, meaning)]


@pytest.mark.parametrize(
    "text",
    [
        "`date -d yesterday`",
        "https://example.com/today",
        "the last week of May",
        "today.txt",
        "USA Today",
        "thıs week, last Frıday",  # as typed on a Turkish keyboard
        "明日香さん",
        "目前天气",
        "```\ntoday\n```",
    ],
)
def test_what_is_no_date_is_left_alone(text):
    assert resolve_relative_dates(text, date(2022, 3, 9)) == []
