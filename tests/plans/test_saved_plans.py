from wikifold.plans.jobs import Job, TranscriptCursor
from wikifold.plans.saved_plans import _job_key


def test_a_job_has_the_key_under_which_the_first_release_saved_its_plan():
    job = Job("w", [TranscriptCursor("k7nhz4aaxf", 2, 3, 40), TranscriptCursor("nfya957a9v", 1, 1, 0)])
    assert _job_key(job) == "e68e32c8635594577e415afe"
