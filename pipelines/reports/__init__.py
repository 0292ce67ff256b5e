"""Self-contained HTML reports, one kind for each command."""

from pipelines.reports.pages import classification_report, evaluation_report, search_report, timeline_report

__all__ = ["classification_report", "evaluation_report", "search_report", "timeline_report"]
