"""The two strategies. `verified.search` is the default one, and `paper` is the published one."""
