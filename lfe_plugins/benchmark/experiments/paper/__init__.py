"""The paper's experiments, rerun."""
