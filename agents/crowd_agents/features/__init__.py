"""What the networks see. Stored agents rely on every formula here."""
