"""Training the pair network, and finding configurations, from files and simulators."""
