"""How likely an answer is to be right, measured and never claimed."""
