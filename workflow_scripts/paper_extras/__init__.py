"""Code that only one paper needs. A paper's config names a function here as MODULE.FUNCTION."""
