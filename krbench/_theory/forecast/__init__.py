"""Risk curves predicted from a pilot sample, without fitting."""
