"""The side that runs where the folder is, in the CLI. It loads no database code."""
