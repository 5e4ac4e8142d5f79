"""Read and write text, JSON and YAML, exactly and within the limits."""
