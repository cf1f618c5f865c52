"""Tables in, tables out: which rows are one model, and what can be said of the models."""
