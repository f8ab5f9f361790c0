"""Reading labelled spectra, in each of the forms that DATA may take."""
