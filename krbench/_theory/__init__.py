"""What theory says of a kernel on some data: forecasts, the variance bound and spectra."""
