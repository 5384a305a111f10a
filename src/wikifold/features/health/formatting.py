"""Formats a health report's figures, for the command line and the web view alike. Light to import."""

from collections.abc import Mapping
from typing import Any

_SIZES = ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"))
_FINDINGS = {
    "review": "to review",
    "due": "to be repaired",
    "note": "noted",
    "mended": "repaired",
    "dismissed": "dismissed",
}
_TRANSCRIPTS = {"ingested": "filed", "ingesting": "being filed", "pending": "waiting", "failed": "failed"}


def format_size(size: int) -> str:
    unit, name = next((pair for pair in _SIZES if size >= pair[0]), (1000, "kB"))
    return f"{size / unit:,.{1 if 0 < size < 100 * unit else 0}f} {name}"


def format_figures(report: Mapping[str, Any]) -> dict[str, str]:
    """Map labels to formatted figures, given the JSON of a wiki's health report or the service's."""
    counts = report["counts"]
    figures = {}
    if "wikis" in report:
        workers = "unknown" if report["workers"] is None else f"{report['workers']:,}"
        figures = {"Version": report["version"], "Workers": workers}
        figures |= {"People": f"{report['users']:,}", "Wikis": f"{report['wikis']:,}"}
    figures |= {
        "Pages": _format_counts(counts["pages"]),
        "Page types": _format_counts(counts["page_types"]),
        "Words": f"{counts['words']:,}",
        "Statements": _format_counts(counts["statements"]),
        "Conversations": _format_counts(counts["transcripts"], _TRANSCRIPTS),
        "Entities": f"{counts['entities']:,}",
    }
    if "links" in report:
        plain = report["links"] - report["relations"]
        figures["Links"] = _format_counts(
            {"plain": plain, "typed": report["relations"], "broken": report["broken_links"]}
        )
    last = f", the last on {report['last_dream_at'][:10]}" if report.get("last_dream_at") else ""
    cap = f" of ${report['daily_budget']:,.2f}" if "daily_budget" in report else ""
    return figures | {
        "Changes": f"{counts['changes']:,}",
        "Dream Cycles": f"{counts['dream_runs']:,}{last}",
        "Contradictions": f"not looked for on {unaudited:,} of the pages, which takes a Dream Cycle with a model"
        if (unaudited := counts.get("pages_unaudited"))
        else "looked for on every page",
        "Findings": _format_counts(counts["findings"], _FINDINGS),
        "Model calls": f"{counts['model_calls']:,}",
        "Spent": f"${counts['spent_today']:,.2f}{cap} today, ${counts['spent']:,.2f} in all",
        "Search index": format_size(report["index_bytes"]),
    }


def _format_counts(counts: Mapping[str, int], names: Mapping[str, str] | None = None) -> str:
    names = names or {key: key for key in counts}
    return ", ".join(f"{counts[key]:,} {name}" for key, name in names.items() if counts.get(key)) or "none"
