"""A page that explains a fit."""

from lfe_plugins.report.facts import Facts, collect_facts
from lfe_plugins.report.page import Report

__all__ = ["Facts", "Report", "collect_facts"]
