"""Tables in, figures out. Nothing here imports a component."""
