import random
import re

import pytest

from benchmarks.secret_forms import leaks, read_forms
from tests.support.plans import add
from tests.support.traces import files_holding
from wikifold.base.redaction import find_secrets, redact

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zk2Lw9Xv4Rb8Nc1Td6Hy3Mf5Gj0PsAe2Uo7Ki9"
KEY = "sk-ant-api03-" + RANDOM


@pytest.mark.parametrize(
    ("before", "secret", "after"),
    [
        ("export ANTHROPIC_API_KEY=", KEY, "\nmake"),
        ("use `", "sk-proj-" + RANDOM, "`."),
        ("密钥是", "AIza" + RANDOM[:35], "。"),
        ("id ", "AKIA" + "IOSFODNN7QRSTUVW", ","),
        ("aws_secret_access_key = ", RANDOM[:20] + "/" + RANDOM[21:], ""),
        ("(", "ghp_" + RANDOM[:36], ")"),
        ("", "github_pat_" + RANDOM, ""),
        ("", "xoxb-" + "1234567890-" + RANDOM[:24], ""),
        ("", "sk_live_" + RANDOM[:24], ""),
        ("", "hf_" + RANDOM[:34], ""),
        ("", "wf_" + RANDOM + "abc", " is mine"),
        ("cookie ", "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxMjM0In0." + RANDOM, " end"),
        ("key:\n", "-----BEGIN RSA " + f"PRIVATE KEY-----\n{RANDOM}\nab==\n-----END RSA PRIVATE KEY-----", "\nok"),
        ("", "-----BEGIN OPENSSH " + f"PRIVATE KEY-----\n{RANDOM}\n{RANDOM}", "\nand it was cut off"),
        ("postgres://app:", "s3cr@t!", "@db.example.com/app"),
        ("redis://:", "swordfish", "@cache:6379"),
        ("https://hooks.slack.com/services/", "T000/B000/" + RANDOM[:24], ""),
        ('curl -H "Authorization: Bearer ', RANDOM, '"'),
        ("curl -u ana:", "swordfish", " https://example.com"),
        ("mysql -u root -p", "swordfish", " shop"),
        ("DB_PASSWORD=", "swordfish", " make"),
        ('{"password": "', "correct horse", '"}'),
        ("password: ", "swordfish", "\nport: 80"),
        ("client_secret = '", RANDOM[:16], "'"),
        ("The wifi password is ", "hunter2", ". Enjoy."),
        ("**Password:** ", "Hunter2xy9", ""),
        ("API key: ", RANDOM[:32], ""),
        ("The password for the staging database is ", "Hunter2xy9", ", I think."),
        ("my password is ", "Tr0ub4dor&3xyz", ""),
        ("Das Passwort ist ", "Hunter2xy9", "."),
        ("密码是 ", "Hunter2xy9", "。"),
        ("export DB_PASS=", "Hunter2xy9", "; make"),
        ("DB_PASSWORD=", "Secret_2024x", ""),
        ("DB_PASSWORD=", "ab;cd9Zq77", ""),
        ("PASSWORD=", "$ecr3tP4ss!", ""),
        ("MAILGUN_KEY=", RANDOM[:24], ""),
        ("SECRET_KEY_BASE=", RANDOM, ""),
        ("AWS_SECRET_ACCESS_KEY=", "/" + RANDOM[1:], ""),
        ('os.environ["DB_PASSWORD"] = "', "Hunter2xy9", '"'),
        ('password: str = "', "Hunter2xy9", '"'),
        ('{\\"password\\": \\"', "Hunter2xy9", '\\"}'),
        ("password:\t", "Hunter2xy9", ""),
        ("<password>", "Hunter2xy9", "</password>"),
        ("CREATE USER app WITH PASSWORD '", "Hunter2xy9", "';"),
        ("Authorization: Token ", RANDOM, ""),
        ("docker login -u bob -p ", "Hunter2xy", ""),
        ("sshpass -p ", "Hunter2xy", " ssh host"),
        ("postgres://app:", "p/ss9word", "@db/x"),
        ("deploy --token ", RANDOM[:20], " now"),
        ("https://example.com/?api_key=", RANDOM[:20], "&page=2"),
        ("The admin password was changed to ", "Hunter2xy9", " on 2026-03-01."),
        ("Log in with password ", "hunter2", " first"),
        ("Password for staging: ", "mango-tree-2041", ""),
        ("pass: ", "hunter2", ""),
        ("The password is:\n", "Hunter2xy9", "\nand the host is db1"),
        ("| Host | Password |\n|---|---|\n| db1 | ", "Hunter2xy9", " |\n| db2 | in the vault |"),
        ("- name: DB_PASSWORD\n  value: ", "Hunter2xy9", "\n- name: DB_HOST\n  value: Db01Main"),
        ("define('DB_PASSWORD', '", "swordfish", "');"),
        ("machine example.com login ana password ", "swordfish", ""),
        ("client-key-data: ", RANDOM * 30, ""),
        ("redis-cli -a ", "swordfish", " ping"),
        ("password=", "p@ss(word),1$", ""),
        ("İİİ password: ", "Hunter2xy9", ""),
        ("", "Hunter2xy9", " is the password. [Ana, 2026-03-01](Transcript:k7m2x9qw4p#m4)"),
    ],
)
def test_a_secret_goes_and_its_surroundings_stay(before, secret, after):
    result = redact(before + secret + after)
    assert re.fullmatch(rf"{re.escape(before)}\[redacted [\w ]+\]{re.escape(after)}", result)
    assert redact(result) == result


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 and 550e8400-e29b-41d4-a716-446655440000",
        "The secret is patience. My password is strong. The token is invalid, and the key: persistence.",
        "The password: it must be long. A task-force-of-twenty-three-2024-volunteers used sk-learn.",
        "max_tokens=4096, token = lexer.next(), password = request.form['password'], api_key=settings.key",
        "API_KEY=$API_KEY PASSWORD=<password> token: ${{ secrets.TOKEN }} --password {{password}}",
        'api_key = "your-api-key-here", https://user:password@host, sk-ant-xxxxxxxxxxxxxxxxxxxxxxxx03',
        "The token is ERC-20-compatible. The password is 16-character minimum. password = hash_pw2",
        "PRIMARY_KEY=customer_account_id TOKEN_FILE=/run/secrets/token2 SSH_KEY=~/.ssh/id_ed25519",
        "def login(password: str, token: Optional[str] = None): connect(password=password)",
        "ssh://git@example.com:22/repo and https://example.com:8080/a@b, PWD=/home/ana",
        "the expiry date of the API key is 2027-03-01",
        "- The password is on Page:k7m2x9qw4p. [jsmith42, 2026-03-01](Transcript:k7m2x9qw4p#m4)",
        "- [Passwords](concepts/Passwords-k7m2x9qw4p.md): see [[Keys2026]]\nwikifold_id: k7m2x9qw4p",
        "The password is hashed with Argon2id, as AUTH-1423 asks. The password was sent to jsmith42.",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert redact(text) == text


def test_a_secret_goes_where_it_is_said_again():
    assert "Hunter2xy9" not in redact("The password is Hunter2xy9.\n\nLater, at the prompt, Hunter2xy9 failed.")


def test_nearly_all_known_forms_are_stopped_and_nearly_all_near_misses_stay():
    secret, harmless = (read_forms(name, held_out=False) for name in ("secrets", "harmless"))
    assert sum(leaks(form, redact(form.text)) for form in secret) < len(secret) * 0.03
    assert sum(redact(form.text) != form.text for form in harmless) < len(harmless) * 0.03


def test_spans_are_in_order_and_redacting_twice_changes_nothing():
    texts = [form.text for name in ("secrets", "harmless") for form in read_forms(name, held_out=False)]
    chance = random.Random(0)
    for _ in range(300):
        text = chance.choice(["\n", " ", ". "]).join(chance.sample(texts, 3))
        edges = [edge for secret in find_secrets(text) for edge in secret[:2]]
        assert edges == sorted(edges)
        assert find_secrets(redact(text)) == []


async def test_no_way_in_stores_a_secret_or_shows_it_to_the_model(desk, model):
    said = f"The key is {KEY} for now."
    transcript = await desk.file(said, f"And {KEY} again.", title=said, name=KEY, external_id=KEY)
    assert transcript.receipt.redacted == 2
    assert "The key is [redacted API key] for now." in (await desk.page()).content
    assert await desk.say(said, f"And {KEY} again.", name=KEY, external_id=KEY) == transcript.transcript_id

    await desk.update_transcript(transcript_id=transcript.transcript_id, messages=[{"role": "user", "content": KEY}])
    await desk.add_transcripts(wiki="Notes", conversations=[{"messages": [{"role": "user", "content": f"Bulk {KEY}"}]}])
    page = await desk.create_page(wiki="Notes", title=said, content=f"{said} {KEY[:20]}", tags=[KEY], shelf=KEY)
    await desk.edit_page(page_id=page.page_id, find=KEY[10:20], text=KEY[10:])
    await desk.append_timeline(page_id=page.page_id, event=said, source=said)
    await desk.update_wiki(wiki="Notes", content=said, base_revision=1)
    await desk.describe_wiki(wiki="Notes", description=said, guide=said)
    await desk.drain()
    task = await desk.extract_session(wiki="Notes", messages=[{"role": "user", "content": f"Mine is {KEY} too."}])
    plan = {"pages": [{"page": "new1", "title": "Keys"}], "add": [add("new1", said, quote="Mine is")], "left_out": said}
    await desk.apply_plan(transcript_id=task.transcript_id, plan=plan)
    model.respond = {"sentences": []}
    await desk.ask(wiki="Notes", question=f"Is the key {KEY}?")

    desk.services.search.rebuild(desk.wiki)
    assert files_holding(desk.services.settings.home, RANDOM[10:]) == []
    assert RANDOM[10:] not in str([request.body for request in model.requests])
