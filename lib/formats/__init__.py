"""What the store holds, and how each thing is named, read and written. See references/store-format.md."""
