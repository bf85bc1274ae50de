"""A first config, from what the user's folders hold."""
