"""IBM Streams' types, `bin` format and handshake, written apart from codec/ so that each checks the other."""
