"""Finding and reading the document in a reply. Nothing here validates."""
