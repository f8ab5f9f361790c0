"""Writers of CSV, .npz and NeXus files."""
