"""The form in which a model is asked, and the constraint that holds it to that form."""
