"""Handoffs: what another agent needs to carry on where a session stopped."""
