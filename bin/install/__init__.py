"""Setting episodic up on a machine, and taking it off again."""
