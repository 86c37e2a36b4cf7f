"""How a file travels: saving stages it, publishing moves it to the share, and scanning brings others' files here."""
