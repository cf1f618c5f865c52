"""Tables in, figures and reports out. Nothing here imports a component."""
