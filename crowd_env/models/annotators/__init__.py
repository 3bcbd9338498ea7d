"""The annotator model: people, models and experts, and the errors that they share."""
