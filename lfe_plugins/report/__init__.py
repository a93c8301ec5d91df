"""A page that explains a fit."""

from lfe_plugins.report.collect import collect_facts
from lfe_plugins.report.facts import Facts, Setup
from lfe_plugins.report.page import Report

__all__ = ["Facts", "Report", "Setup", "collect_facts"]
