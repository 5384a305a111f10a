"""Claude Code's hooks, and the spool of sessions that wait to be sent."""
