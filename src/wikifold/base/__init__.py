"""What every layer may use: errors, settings, text, time, redaction and telemetry. Nothing here knows of wikis."""
