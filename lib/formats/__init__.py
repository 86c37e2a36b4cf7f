"""What the store holds, and how each thing is named, read and written. See references/internals/store-format.md."""
