"""Training runs, and the learners that they drive."""
