"""Point-in-time aggregates of events, in near-linear time. Arrays go in, and arrays come out."""

from lfe_plugins.history.engine.ranges import Ranges
from lfe_plugins.history.engine.spells import Spells
from lfe_plugins.history.engine.summaries import STATISTICS
from lfe_plugins.history.engine.timeline import NO_TIME, Timeline

__all__ = ["NO_TIME", "STATISTICS", "Ranges", "Spells", "Timeline"]
