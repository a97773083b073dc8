"""From a model's text to a call with typed, valid arguments."""
