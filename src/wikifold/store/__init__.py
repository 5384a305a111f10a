"""The database, which is the only source of truth: tables, transactions and the change log."""
