"""A store on a server, which is reached over HTTP."""
