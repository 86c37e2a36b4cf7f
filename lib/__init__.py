"""What every part shares: settings, the store, the catalog, the queue, models and privacy."""
