"""The store: write-once HDF5 files, named by the digests of their recipes."""
