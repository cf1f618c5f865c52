"""The paper's experiments: for each recipe in conf/experiment, a figure and the claims it tests."""
