"""From a reply to a verdict, for each kind of contract."""
