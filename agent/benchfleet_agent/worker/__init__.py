"""The process that carries out one attempt, from checkout to clean-up."""
