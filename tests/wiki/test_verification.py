from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikifold.wiki.verification import Fault, Said, find_faults, is_same_subject, likeliest_source, supports_day

MONDAY = date(2026, 12, 21)


def priya(text: str) -> Said:
    return Said(text, "Priya", MONDAY)


def kinds(text: str, *sources: Said, context: tuple[Said, ...] = ()) -> set[str]:
    return {fault.kind for fault in find_faults(text, sources, context)}


@pytest.mark.parametrize(
    ("kind", "source", "true", "slip"),
    [
        ("negation", "I'm not allergic to nuts.", "Priya has no nut allergy.", "Priya is allergic to nuts."),
        ("negation", "Sam is not allergic.", "Sam isn't allergic.", "Sam is allergic."),
        ("name", "We sell U_S_B_s and T_V_s .", "The team sells USBs and TVs.", "The team sells DVDs."),
        ("name", "The old C_P_U_ overheats .", "The old CPU's overheating.", "The old GPUs overheat."),
        ("name", "I hike with my kids.", "Priya and her kids hike.", "Rose and her kids hike."),
        ("negation", "no no we keep the oven", "The team keeps the oven.", "The team doesn't keep the oven."),
        ("negation", "Oh no not just bread , yeah", "It is not only bread.", "It is not bread."),
        ("negation", "we don't uh we bake rye", "The team bakes rye.", "The team doesn't bake rye."),
        ("negation", "it's not {disfmarker} we bake rye", "The team bakes rye.", "The team doesn't bake rye."),
        ("negation", "we don't uh {disfmarker} bake rye", "The team doesn't bake rye.", "The team bakes rye."),
        ("negation", "We have no IT staff.", "The team has no IT staff.", "The team has IT staff."),
        ("negation", "no sofas , they're too bulky", "Priya objected to sofas as too bulky.", "Priya wants sofas."),
        ("negation", "No sofas in the lobby.", "Priya vetoed sofas in the lobby.", "Priya proposed sofas."),
        ("negation", "I want sofas in the lobby.", "Priya wants sofas.", "Priya objected to sofas in the lobby."),
        ("negation", "I object to sofas.", "Priya objected to sofas.", "Priya has no sofas."),
        ("negation", "No sofas. Too bulky.", "A sofa is too bulky.", "The lobby gets sofas."),
        ("negation", "rye , as nobody has rye bagels", "Priya proposed rye bagels.", "The shop has rye bagels."),
        ("negation", "We don't have to sell bagels.", "Bagels need not be sold.", "Priya proposed selling bagels."),
        (
            "negation",
            "from not spicy to spicy it got six",
            "It got six for spiciness.",
            "It got six, and is not spicy.",
        ),
        (
            "negation",
            "it wouldn't be a bad idea to sell rye",
            "The shop could sell rye.",
            "Selling rye would be a bad idea.",
        ),
        (
            "negation",
            "There's no way around the permit.",
            "The team has to get the permit.",
            "There is a way around the permit.",
        ),
        (
            "negation",
            "We can't do without the oven.",
            "The team relies on the oven.",
            "The team can do without the oven.",
        ),
        ("negation", "could we not sell bagels", "The shop could sell bagels.", "The shop sells bagels."),
        ("negation", "why don't we sell bagels", "Priya suggested selling bagels.", "The shop sells bagels."),
        ("negation", "We could not sell bagels.", "Bagels could not be sold.", "The shop could sell bagels."),
        ("negation", "I went to the opera.", "Priya attended the opera.", "Priya never attended the opera."),
        ("negation", "The soup is quite salty.", "The soup is salty.", "The soup is not salty."),
        ("negation", "I eat meat.", "Priya eats meat.", "Priya no longer eats meat."),
        (
            "negation",
            "I'm allergic to cats, but not allergic to nuts.",
            "Priya is allergic to cats.",
            "Priya is not allergic to cats.",
        ),
        ("negation", "Never deploy on Fridays.", "Friday deploys are forbidden.", "Deploy on Fridays."),
        ("negation", "I love hiking.", "Priya enjoys hiking.", "Priya hates hiking."),
        ("negation", "The water is safe to drink.", "The water is safe.", "The water is unsafe to drink."),
        ("negation", "We rejected Redis.", "Redis was rejected.", "The team chose Redis."),
        ("negation", "Ich trinke keinen Tee.", "Priya trinkt keinen Tee.", "Priya trinkt gern Tee."),
        ("negation", "我对花生不过敏。", "Priya对花生不过敏。", "Priya对花生过敏。"),
        ("number", "I take 5 mg a day.", "Priya takes five milligrams daily.", "Priya takes 50 mg a day."),
        ("number", "The budget is twenty five k.", "The budget is $25,000.", "The budget is $250k."),
        ("number", "We have 1,000 seats.", "The team has a thousand seats.", "The team has 100 seats."),
        ("number", "We raised $1.5M.", "The team raised 1.5 million dollars.", "The team raised $15M."),
        ("number", "Standup is at 4pm.", "The standup is at 16:00.", "The standup is at 16:30."),
        ("number", "We run Python 3.10.", "The team runs Python 3.10.", "The team runs Python 3.1."),
        ("number", "We ship v2.14.0.", "The team ships 2.14.0.", "The team ships v2.15.0."),
        ("number", "It has 3 retries and 4 workers.", "There are three retries.", "There are four retries."),
        ("number", "I have two cats.", "Priya has 2 cats.", "Priya has one cat."),
        ("number", "Il y a quatre-vingt-douze places.", "Il y a 92 places.", "Il y a 82 places."),
        ("number", "I take it once a day.", "Priya takes it daily.", "Priya takes it twice a day."),
        ("number", "Keep the freezer at -18 °C.", "The freezer is kept at -18°C.", "The freezer is kept at 18 °C."),
        ("negation", "Take it after meals.", "It is taken after meals.", "It is taken before meals."),
        ("negation", "Backups run daily.", "Backups run every day.", "Backups run weekly."),
        ("date", "The offsite is 12-14 May.", "The offsite starts on 2027-05-12.", "The offsite is May 12 to 15."),
        ("negation", "You like jazz, don't you.", "Priya mentioned jazz.", "Priya does not like jazz."),
        ("date", "我们三月十二日发布。", "团队3月12日发布。", "团队3月21日发布。"),
        ("unit", "I take 5 mg.", "Priya takes 5mg.", "Priya takes 5 g."),
        ("unit", "Tokens last 2 hours.", "Tokens last 120 minutes.", "Tokens last 2 days."),
        ("date", "I moved yesterday.", "Priya moved on 2026-12-20.", "Priya moved on 2026-12-10."),
        ("date", "We launch on 19 January.", "The launch is on January 19, 2027.", "The launch is on 19 January 2029."),
        ("date", "We deploy on Tuesdays.", "The team deploys every Tuesday.", "The team deploys every Monday."),
        ("date", "I moved last week.", "Priya moved in the week of 2026-12-14.", "Priya moved last year."),
        ("number", "I moved three years ago.", "Priya moved in 2023.", "Priya moved in 2019."),
        ("name", "I moved the backups to S3.", "Priya moved the backups to S3.", "Marcus moved the backups to S3."),
        ("name", "I live in Lisbon.", "Priya's home is in Lisbon.", "Priya lives in Porto."),
        ("name", "Tom owns billing, and Ana owns search.", "Ana owns search.", "Tom owns search."),
        ("certainty", "It's probably the cache.", "Priya suspects the cache.", "The team confirmed it is the cache."),
        ("certainty", "Do we need a DPA?", "Priya asked whether a DPA is needed.", "The team needs a DPA."),
        ("substance", "This is a test.", "This is a test.", "Priya has cancer."),
        (
            "substance",
            "I bought a bicycle.",
            "Priya purchased a bike.",
            "Priya bought a bicycle, and was arrested for insurance fraud.",
        ),
    ],
)
def test_a_paraphrase_passes_and_a_slip_is_named(kind: str, source: str, true: str, slip: str) -> None:
    assert find_faults(true, [priya(source)]) == []
    assert kind in kinds(slip, priya(source))


def test_words_are_not_given_to_another_speaker() -> None:
    asked, said = Said("Anything the caterer should know?", "Tom"), priya("I'm allergic to peanuts.")
    assert find_faults("Tom is allergic to peanuts.", [said], [asked]) == [Fault("name", "Tom")]
    assert not kinds("Priya is allergic to peanuts.", said, context=(asked,))
    assert not kinds("Tom is allergic to peanuts.", priya("You're allergic to peanuts."), context=(asked,))
    assert not kinds("Tom is allergic to peanuts.", said, Said("Me too.", "Tom"))


def test_a_bare_no_denies_the_question() -> None:
    messages = Said("Are you allergic to peanuts?", "Tom"), priya("No.")
    assert not kinds("Priya is not allergic to peanuts.", *messages)
    assert kinds("Priya is allergic to peanuts.", *messages) == {"negation"}


def test_an_assistant_settles_nothing_until_a_person_agrees() -> None:
    guess = Said("The outage was caused by the cache.", "Assistant", role="assistant")
    claim = "The team confirmed that the outage was caused by the cache."
    assert kinds(claim, guess) == {"certainty"}
    assert kinds(claim, priya("What caused the outage?"), guess) == {"certainty"}
    assert kinds(claim, guess, priya("Hmm, not sure.")) == {"certainty"}
    assert not kinds(claim, guess, priya("Yes, I checked."))


def test_a_summary_answers_to_its_statements() -> None:
    statements = Said("The app is deployed on Tuesdays."), Said("Deploys never skip staging.")
    assert not kinds("The app is deployed on Tuesdays, and never skips staging.", *statements)
    assert kinds("The app is not deployed on Tuesdays. Deploys skip staging.", *statements) == {"negation"}
    assert "substance" in kinds("The company went bankrupt after a lawsuit.", *statements)


def test_context_lends_words_but_does_not_outvote_the_source() -> None:
    old = Said("Priya eats meat at weekends.")
    assert not kinds("Priya does not eat meat at weekends.", priya("I don't eat meat now."), context=(old,))
    assert kinds("Priya eats meat.", priya("I don't eat meat now."), context=(old,)) == {"negation"}


def test_markdown_and_known_names_claim_nothing() -> None:
    text = "[ ] Renew the **Ledgerly** certificate, see Page:01ab23cd. (owner: Priya; due: 2026-12-23)"
    source = priya("I'll renew the certificate by Wednesday.")
    assert find_faults(text, [source], known=["Ledgerly"]) == []
    assert find_faults(text, [source]) == [Fault("name", "Ledgerly")]


def test_a_task_may_ask_for_what_is_missing_but_not_for_what_is_forbidden() -> None:
    assert not kinds("[ ] Add a rate limit.", priya("There is no rate limit."))
    assert kinds("[ ] Add a rate limit.", priya("Don't add a rate limit.")) == {"negation"}


def test_a_translation_is_held_to_its_numbers() -> None:
    source = priya("Die neue Wohnung hat drei Zimmer und ist nicht weit von der Arbeit.")
    assert not kinds("The new flat has three rooms and is close to work.", source)
    assert kinds("The new flat has five rooms.", source) == {"number"}


def test_a_reply_may_deny_what_only_the_question_named() -> None:
    asked, text = Said("Did you consider uh underfloor heating ?", "Tom"), "Priya didn't consider underfloor heating."
    assert not kinds(text, asked, priya("Um that point we didn't consider"))
    assert kinds(text, asked, priya("Yes , that we considered . We didn't sleep")) == {"negation"}


def test_a_whole_name_goes_before_a_short_form() -> None:
    messages = Said("Anything the caterer should know?", "Sam"), Said("I'm allergic to peanuts.", "Samira")
    assert kinds("Sam is allergic to peanuts.", messages[1], context=messages[:1]) == {"name"}


def test_going_somewhere_ends_nothing() -> None:
    assert is_same_subject("Redis caches the sessions.", "Redis is gone.")
    assert not is_same_subject("Redis caches the sessions.", "Redis is going well.")


def test_a_fault_tells_the_planner_its_words() -> None:
    (fault,) = find_faults("Priya takes 50 mg.", [priya("I take 5 mg.")])
    assert "“50 mg”" in str(fault)


@pytest.mark.parametrize(
    ("words", "meant", "other"),
    [
        ("by Wednesday", date(2026, 12, 23), date(2026, 12, 16)),
        ("by 19 January", date(2027, 1, 19), date(2026, 1, 19)),
        ("tomorrow", date(2026, 12, 22), MONDAY),
        ("in thirty minutes", MONDAY, date(2026, 12, 22)),
        ("within half an hour", MONDAY, date(2026, 12, 22)),
        ("this afternoon", MONDAY, date(2026, 12, 22)),
        ("in 48 hours", date(2026, 12, 23), MONDAY),
        ("tomorrow, and it takes thirty minutes", date(2026, 12, 22), MONDAY),
        ("in two weeks", date(2027, 1, 4), date(2027, 1, 5)),
        ("by the end of the month", date(2026, 12, 31), date(2026, 12, 30)),
        ("by the twelfth", date(2027, 1, 12), date(2027, 1, 13)),
        ("das mache ich bis Freitag", date(2026, 12, 25), date(2026, 12, 24)),
        ("我1月19日之前做完", date(2027, 1, 19), date(2027, 1, 9)),
    ],
)
def test_a_due_date_follows_from_the_words(words: str, meant: date, other: date) -> None:
    assert supports_day(meant, [priya(words)])
    assert not supports_day(other, [priya(words)])


def test_the_likeliest_source_is_an_exact_passage() -> None:
    messages = [Said("Where do the backups go?", "Tom"), priya("Morning!  The backups go to S3 now. Lunch?")]
    assert likeliest_source("Priya moved the backups to S3.", messages) == (1, "The backups go to S3 now.")
    assert likeliest_source("Priya bought a bicycle.", messages) is None


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("The API runs on 8080.", "The API listens on port 9100.", True),
        ("Priya lives in Berlin.", "Priya moved to Lisbon.", True),
        ("Priya is allergic to peanuts.", "Priya is not allergic to peanuts.", True),
        ("Tom owns billing.", "Ana owns billing.", True),
        ("The launch is on 12 January.", "The team launches on 19 January.", True),
        ("Redis runs on port 6379.", "Redis was removed.", True),
        ("The user prefers tea.", "The user prefers coffee.", True),
        ("Priya likes tea.", "Priya likes cycling.", False),
        ("The budget is $20k.", "The budget is $25k.", True),
        ("Priya is allergic to peanuts.", "Priya bought a bicycle.", False),
        ("The user is allergic to peanuts.", "The user bought a bicycle.", False),
        ("Never deploy on Fridays.", "The user bought a bicycle on Friday.", False),
        ("Tom is allergic to peanuts.", "Ana is allergic to peanuts.", False),
        ("The API uses JWT.", "The API listens on port 9100.", False),
        ("Priya has 2 children.", "Priya bought 2 bicycles.", False),
        ("Jonas ist allergisch gegen Nüsse.", "Jonas hat ein Fahrrad gekauft.", False),
        ("小王对花生过敏。", "小王买了一辆自行车。", False),
    ],
)
def test_only_the_same_subject_supersedes(old: str, new: str, is_same: bool) -> None:
    assert is_same_subject(old, new) == is_same


def test_a_source_can_put_one_thing_in_the_place_of_another() -> None:
    old, new = "Logins use JWT.", "The team keeps server-side sessions."
    assert not is_same_subject(old, new)
    assert is_same_subject(old, new, [priya("Rip out JWT and use server-side sessions.")])


PIECES = "not|No.|I|Tom|Priya|and|twenty|k|$|5|1,000|2027|31 May|9999-12-31|ago|years"
PIECES += "|Monday|?|,|`|'|²|٣|ß|İ|不|三|月|ない|の|нет"
TEXTS = st.lists(st.sampled_from([*PIECES.split("|"), "\n"]) | st.text(max_size=4), max_size=12).map(" ".join)


@settings(deadline=None, max_examples=150)
@given(TEXTS, TEXTS, st.dates())
def test_any_text_gets_an_answer(text: str, source: str, day: date) -> None:
    said = [Said(source, "Priya", day)]
    assert all(str(fault) for fault in find_faults(text, said, [Said(text[::-1], "Tom")]))
    assert (found := likeliest_source(text, said)) is None or found[1] in source
    supports_day(day, said)
    is_same_subject(text, source, said)


@pytest.mark.parametrize(
    ("old", "new", "said", "is_same"),
    [
        ("Nginx listens on port 81.", "The team replaced Apache and Nginx with Caddy.", "", True),
        ("Priya is allergic to nuts.", "Priya replaced her bicycle.", "", False),
        ("Priya is allergic to nuts.", "The team replaced Priya as lead.", "", False),
        ("Leases expire after 2 hours.", "The permit expires after 3 days.", "We replaced the old scheme.", True),
        ("Leases expire after 2 hours.", "The bicycle cost 300 euros.", "We replaced the old one.", False),
    ],
)
def test_a_replacement_ends_what_was_said_of_the_thing_replaced(old, new, said, is_same):
    assert is_same_subject(old, new, [Said(f"{said} {new}")]) == is_same


def test_an_aside_stands_under_the_denial_of_its_sentence():
    said = [Said("never wipe without asking me", "Ana"), Said("I won't run `make wipe` unasked.", role="assistant")]
    assert not find_faults("Never wipe (`make wipe`) without asking Ana.", said)


def test_a_replaced_statement_lends_a_name_but_does_not_outvote_the_source():
    context = (Said("Well?", "Tom"), Said("Tom is allergic to peanuts. Tom owns billing.", is_replaced=True))
    assert not kinds("Tom has a peanut allergy.", priya("I bought peanuts for the party."), context=context)
    assert kinds("Tom is allergic to shellfish.", priya("I'm allergic to shellfish."), context=context) == {"name"}
    assert kinds("Tom owns billing.", priya("I own billing now."), context=context) == {"name"}
    assert "negation" in kinds("Tom is allergic to peanuts.", priya("He's not allergic after all."), context=context)
    assert "negation" in kinds("Tom owns billing.", priya("Tom doesn't own billing since the reorg."), context=context)


@pytest.mark.parametrize(
    ("said", "slip", "cause"),
    [
        (
            "Well, we never bake rye.",
            "The team bakes rye.",
            "“never” in “we never bake rye” was read as denying “bake”",
        ),
        ("The hall is too loud.", "The hall is not loud.", "“loud”, and no such denial was found in “The hall is too"),
        ("Do we bake rye? No.", "The team bakes rye.", "the reply to “Do we bake rye” was read as a no"),
        ("I love hiking.", "Priya dislikes hiking.", "“dislikes”"),
        ("The water is safe to drink.", "The water is unsafe to drink.", "“unsafe” for the “safe” in"),
        ("Backups run daily.", "Backups run weekly.", "“weekly” for “daily”"),
    ],
)
def test_a_reversal_gives_the_words_that_it_was_read_from(said, slip, cause):
    assert any(cause in fault.cause for fault in find_faults(slip, [priya(said)]))
