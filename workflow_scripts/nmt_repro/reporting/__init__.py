"""Tables, figures and the report, from stored results alone."""
