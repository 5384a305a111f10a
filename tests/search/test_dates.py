from datetime import date

import pytest

from wikifold.search.query import find_period

TODAY = date(2024, 3, 13)


@pytest.mark.parametrize(
    ("query", "period"),
    [
        ("on 2023-05-08", "2023-05-08 2023-05-08"),
        ("the 8th of May, 2023", "2023-05-08 2023-05-08"),
        ("Dec. 4,2023", "2023-12-04 2023-12-04"),
        ("February 2024", "2024-02-01 2024-02-29"),
        ("in May", "2023-05-01 2023-05-31"),
        ("during 2022", "2022-01-01 2022-12-31"),
        ("yesterday", "2024-03-12 2024-03-12"),
        ("last week", "2024-03-04 2024-03-10"),
        ("this month", "2024-03-01 2024-03-31"),
        ("last year", "2023-01-01 2023-12-31"),
        ("may we use port 2022", None),
        ("31 February", None),
        ("the marketing decision 5", None),
    ],
)
def test_periods(query, period):
    found = find_period(query, TODAY)
    assert (found and f"{found.first} {found.last}") == period


def test_a_month_with_no_year_fits_every_year_and_fades_after_its_end():
    december = find_period("in December", TODAY)
    days = [date(2020, 11, 30), date(2020, 12, 31), date(2021, 1, 7), date(2020, 2, 29)]
    assert [round(december.fit(day.toordinal()), 3) for day in days] == [0, 1, 0.375, 0.002]
