import pytest

from wikifold.markdown.document import Document

_ROLES = ("user", "assistant")


class Reader:
    """Files talks with the local librarian, through the real checker and database, and reads the pages."""

    def __init__(self, desk):
        self.desk = desk

    async def say(self, *talk, **options):
        """Each message is "Name: words". Those without a name alternate between user and assistant."""
        messages = []
        for index, said in enumerate(talk):
            name, colon, content = said.partition(": ")
            if colon and name.isalpha() and name.istitle():
                speaker = {"role": name.lower()} if name.lower() in _ROLES else {"role": "user", "name": name}
                messages.append({**speaker, "content": content})
            else:
                messages.append({"role": _ROLES[index % 2], "content": said})
        return await self.desk.say(*messages, **options)

    async def file(self, *talk, **options):
        transcript_id = await self.say(*talk, **options)
        await self.desk.drain()
        transcript = await self.desk.get_transcript(transcript_id=transcript_id)
        assert transcript.status == "ingested"
        assert transcript.receipt.left_out == [], "the checker refused an edit"
        return transcript.receipt

    async def titles(self):
        return list(await self.desk.pages())

    async def outline(self):
        """By title and then by heading, the statements without their citations."""
        outline = {}
        for title, page in (await self.desk.pages()).items():
            outline[title] = {}
            for placed in Document(page.content).facts():
                outline[title].setdefault(placed.topic, []).append(placed.block.text)
        return outline

    async def statements(self):
        return [text for page in (await self.outline()).values() for section in page.values() for text in section]

    async def text(self):
        return "\n".join(await self.statements())

    async def summary(self, title):
        return Document((await self.desk.pages())[title].content).summary()

    async def title_of(self, words):
        [title] = [title for title, page in (await self.desk.pages()).items() if words in page.content]
        return title


@pytest.fixture
def wiki(local_desk):
    return Reader(local_desk)
