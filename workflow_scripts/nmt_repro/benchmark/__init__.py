"""Times this project against stock fairseq and Eole. docs/performance.md has the method."""
