"""The statements that raise an error or a warning, or that spell its text."""
