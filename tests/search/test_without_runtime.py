"""Where ONNX Runtime can't be installed, filing and search still work, and health says why meaning is missing."""

import sys
from contextlib import closing

from tests.support.desk import Desk
from wikifold.base.settings import Settings
from wikifold.services.context import Services


async def test_a_conversation_is_filed_and_found_by_keyword(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with closing(Services.open(Settings(home=tmp_path))) as services:
        desk = await Desk(services).open()
        await desk.file("We deploy the billing service to production on Tuesdays.")
        found = await desk.search(query="when do we deploy", kind="page")
        assert (found.mode, len(found.results)) == ("keyword", 1)
        (check,) = [check for check in (await desk.get_wiki_health(wiki=desk.wiki)).checks if check.name == "index"]
        assert check.state == "warn" and "--python 3.13" in check.mend
