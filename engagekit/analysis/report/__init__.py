"""Self-contained HTML reports."""

from engagekit.analysis.report.assembly import write_report

__all__ = ["write_report"]
