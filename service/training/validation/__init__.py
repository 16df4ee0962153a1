"""Which rows are held out, the fits that are judged on them, and the search for a penalty."""
