"""Tasks that work on a git repository, each in a branch and a folder of its own."""
