"""What servers and clients agree on. A call is `POST /v1/store/NAME`, and a refusal is JSON with a `message`."""

PREFIX = "/v1/store/"
VERSION = 1
"""It rises when a server of the version before would misread a client. A server answers all earlier versions."""
VERSION_HEADER = "crumbs-protocol"
"""In a request, the client's version. In a reply, the server's."""
CLIENT_IS_NEWER = 426
