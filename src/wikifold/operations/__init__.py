"""One module for each noun. An operation checks access and owns its transaction, and its signature is its schema."""
