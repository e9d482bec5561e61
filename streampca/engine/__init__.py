"""Running a task over the splits of a source, on threads or on Dask."""
