"""Who answers: simulated crowds, and the replay of recorded labels."""
