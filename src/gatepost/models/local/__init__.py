"""The process in which an embedded model runs."""
