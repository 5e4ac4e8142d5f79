"""What only LAISI and Ripline files use."""
