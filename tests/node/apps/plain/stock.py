from wsgiref.simple_server import make_server


def app(environ, start_response):
    environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
    start_response("200 OK", [("content-type", "application/json")])
    return [b'{"left": 3}']


with make_server("127.0.0.1", 0, app) as server:
    print(server.server_port, flush=True)
    server.handle_request()
    server.handle_request()
