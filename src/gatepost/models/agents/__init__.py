"""What the backends that are programs share."""
