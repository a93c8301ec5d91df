"""The core that both strategies share: sketches of a table, and the networks that read them."""

from lfe_plugins.recommender.weights import Weights, load_weights, weights_name

__all__ = ["Weights", "load_weights", "weights_name"]
