"""One module for each backend, named for it, with a `create(spec, base_url)`."""
