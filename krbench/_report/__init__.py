"""Tables in, text out: the summary that a command prints, and the HTML page."""
