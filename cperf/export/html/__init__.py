"""One offline HTML page for a profile or a diff. Python computes; assets/ only shows."""
