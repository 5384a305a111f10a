"""Wikis, pages, transcripts, search and history."""

from wikifold.answers import operations as answers
from wikifold.api.operation import Operation
from wikifold.forgetting import operations as forgetting
from wikifold.forgetting.text import operations as erasing
from wikifold.forgetting.undone import forget_undone
from wikifold.history import operations as history
from wikifold.importing import operations as importing
from wikifold.librarian import operations as librarian
from wikifold.librarian.planners import caller
from wikifold.pages import operations as pages
from wikifold.pages import revising
from wikifold.search import operations as search
from wikifold.transcripts import operations as transcripts
from wikifold.wikis import operations as wikis

OPERATIONS = [
    Operation(wikis.list_wikis, "GET", "/wikis"),
    Operation(wikis.create_wiki, "POST", "/wikis"),
    Operation(wikis.find_wiki, "GET", "/wiki", tool="never"),
    Operation(wikis.get_wiki, "GET", "/wikis/{wiki}"),
    Operation(wikis.update_wiki, "PUT", "/wikis/{wiki}", destructive=True),
    Operation(wikis.describe_wiki, "PATCH", "/wikis/{wiki}", tool="upkeep"),
    Operation(search.search, "GET", "/search"),
    Operation(answers.ask, "POST", "/wikis/{wiki}/ask"),
    Operation(search.reindex, "POST", "/wikis/{wiki}/reindex", tool="upkeep"),
    Operation(transcripts.add_transcript, "POST", "/wikis/{wiki}/transcripts"),
    Operation(importing.add_transcripts, "POST", "/wikis/{wiki}/transcripts/batch", tool="never"),
    Operation(transcripts.list_transcripts, "GET", "/wikis/{wiki}/transcripts", tool="upkeep"),
    Operation(transcripts.get_transcript, "GET", "/transcripts/{transcript_id}"),
    Operation(transcripts.get_receipt, "GET", "/transcripts/{transcript_id}/receipt", tool="never"),
    Operation(transcripts.update_transcript, "PUT", "/transcripts/{transcript_id}", destructive=True),
    Operation(pages.list_pages, "GET", "/wikis/{wiki}/pages"),
    Operation(pages.create_page, "POST", "/wikis/{wiki}/pages"),
    Operation(pages.get_page, "GET", "/pages/{page_id}"),
    Operation(pages.update_page, "PATCH", "/pages/{page_id}", destructive=True),
    Operation(pages.get_timeline, "GET", "/pages/{page_id}/timeline"),
    Operation(caller.extract_session, "POST", "/wikis/{wiki}/extract"),
    Operation(caller.apply_plan, "POST", "/transcripts/{transcript_id}/plan"),
    Operation(revising.edit_page, "POST", "/pages/{page_id}/edit", destructive=True),
    Operation(revising.append_timeline, "POST", "/pages/{page_id}/timeline", tool="upkeep"),
    Operation(revising.delete_page, "DELETE", "/pages/{page_id}", tool="upkeep", destructive=True),
    Operation(revising.restore_page, "POST", "/pages/{page_id}/restore", tool="upkeep"),
    Operation(history.explain_statement, "GET", "/pages/{page_id}/statements", tool="upkeep"),
    Operation(history.get_history, "GET", "/history"),
    Operation(history.get_change, "GET", "/changes/{change_id}"),
    Operation(history.undo, "POST", "/changes/{change_id}/undo", destructive=True),
    Operation(forgetting.forget_transcript, "DELETE", "/transcripts/{transcript_id}", destructive=True),
    Operation(erasing.forget_text, "POST", "/wikis/{wiki}/forget-text", destructive=True),
    Operation(erasing.redact_secrets, "POST", "/redact-secrets", tool="upkeep", destructive=True),
    Operation(forget_undone, "DELETE", "/changes/{change_id}/transcripts", tool="upkeep", destructive=True),
    Operation(forgetting.delete_wiki, "DELETE", "/wikis/{wiki}", tool="upkeep", destructive=True),
    Operation(librarian.retry_transcripts, "POST", "/wikis/{wiki}/retry"),
    Operation(librarian.pause_filing, "POST", "/wikis/{wiki}/pause", tool="upkeep"),
    Operation(librarian.refile, "POST", "/wikis/{wiki}/refile", tool="upkeep"),
    Operation(librarian.get_status, "GET", "/status", tool="upkeep"),
]
