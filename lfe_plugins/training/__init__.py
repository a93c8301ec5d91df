"""Training the recommender on a history of tables."""
