"""Every kind of input, as splits that yield blocks of numbers."""
