"""The study file, and the blocks of settings that no one package owns."""
