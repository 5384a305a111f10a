import pytest

from tests.accounts.test_oauth import Chat

pytestmark = pytest.mark.postgres_only  # the stricter of the two about text

AWKWARD = ["", " ", "\x00", "a\r\nSet-Cookie: b", "%ff", "<script>'\"", "\u202eé😀", "-1", "9" * 30, "x" * 9_000]
FORMS = {
    "/sign-in": ("name", "password", "then"),
    "/join": ("code", "name", "password"),
    "/join/accept": ("code",),
    "/settings/tokens": ("name", "wiki", "access", "days"),
    "/settings/people": ("name", "administrator"),
    "/settings/people/Ana": ("name", "administrator", "disabled", "heir"),
    "/settings/invitations": ("note", "wiki", "role"),
    "/wikis/Notes/sharing": ("user", "role"),
    "/wikis/Notes/sharing/remove": ("user",),
}


async def test_no_form_or_endpoint_fails_on_awkward_text_or_runs_it(site):
    await site.desk.create_user(name="Ana")
    chat = Chat(site, await site.browser(site.desk))
    await chat.register()
    answers = []
    for text in AWKWARD:
        for path, fields in FORMS.items():
            for form in (dict.fromkeys(fields, text), {fields[0]: text}):
                answers.append(await chat.browser.post(path, data=form))
        answers += [await chat.authorize(**{name: text}) for name in ("state", "scope", "resource", "redirect_uri")]
        for path in ("/token", "/revoke"):
            form = dict.fromkeys(("code", "code_verifier", "token", "refresh_token"), text)
            for client in (chat.credentials, {"client_id": text}):
                answers.append(await chat.http.post(path, data=form | client | {"grant_type": "refresh_token"}))
        metadata = {"client_name": text, "redirect_uris": [f"https://chat.example/{text}"]}
        answers.append(await chat.http.post("/register", json=metadata))
    answers.append(await chat.http.post("/token", headers={"Authorization": "Basic \xe9".encode("latin-1")}))
    answers.append(await chat.http.post("/token", headers={"Content-Type": "multipart/form-data"}, content=b"x"))
    answers += [await chat.browser.get(path) for path in ("/settings", "/settings/people", "/wikis/Notes/sharing")]

    assert [(one.url.path, one.status_code) for one in answers if one.status_code >= 500] == []
    assert not any("<script>" in one.text for one in answers if "html" in one.headers.get("content-type", ""))
    assert [one.status_code for one in answers[-3:]] == [200, 200, 200]
