"""From an API's reply to what a model reads."""
