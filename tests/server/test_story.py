from tests.support.service import Service
from tests.support.story import play_the_librarian, tell_the_story


async def test_with_the_local_librarian(service):
    async with service.mcp() as tools:
        contents = await tell_the_story(tools)
    assert contents["librarian"] == service.places["librarian"] == "local"


async def test_with_the_anthropic_sdk_against_a_stand_in(tmp_path, model, storage):
    model.respond = play_the_librarian
    with Service(tmp_path / "home", **model.environment, **storage.environment) as service:
        async with service.mcp() as tools:
            contents = await tell_the_story(tools)
    assert contents["librarian"] == "anthropic:claude-sonnet-5-6"
    assert "## Engineering\n\n- [Deploying and Rolling Back]" in contents["content"]
    assert "## Kitchen\n\n- [Sourdough Baking]" in contents["content"]
    assert len(model.requests) == 3
