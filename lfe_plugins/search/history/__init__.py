"""The stage before the search: aggregates of each row's past, offered as columns."""
