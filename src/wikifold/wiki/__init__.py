"""The domain: change sets, pages, statements, entities, transcripts, undo and forgetting."""
