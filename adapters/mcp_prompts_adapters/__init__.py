"""One module per agent framework. Each needs the extra of the same name."""
