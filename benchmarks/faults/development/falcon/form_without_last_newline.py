"""A multipart form is refused unless a line break follows its closing delimiter."""

import falcon


class Feedback:
    def on_post(self, request, response):
        response.media = {part.name: part.text for part in request.get_media()}


app = falcon.App()
app.add_route("/feedback", Feedback())

FORM = {"method": "POST", "path": "/feedback", "headers": {"Content-Type": "multipart/form-data; boundary=cut"}}
NOTE = '--cut\r\nContent-Disposition: form-data; name="note"\r\n\r\n'
REQUESTS = [
    {**FORM, "body": NOTE + "Fast\r\n--cut--\r\n", "expect": '"note": "Fast"'},
    {**FORM, "body": NOTE + "\r\n--cut--\r\n", "expect": '"note": ""'},
    {**FORM, "body": NOTE + "Late -- again\r\n--cut--\r\n", "expect": '"note": "Late -- again"'},
    {**FORM, "body": NOTE + "Cheap\r\n--cut--\r\nan epilogue", "expect": '"note": "Cheap"'},
    {**FORM, "body": NOTE + "Small\r\n" + NOTE + "Too small\r\n--cut--\r\n", "expect": '"note": "Too small"'},
    {**FORM, "body": NOTE + "Well packed\r\n--cut--", "expect": '"note": "Well packed"'},
]
