"""Records a transcript as a snapshot and an episode, with no model."""
