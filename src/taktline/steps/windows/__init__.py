"""Steps that cut signals into windows and describe them."""
