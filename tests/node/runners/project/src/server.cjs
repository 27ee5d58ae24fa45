const http = require("node:http");

exports.serve = function serve() {
  const server = http.createServer((request, response) => {
    console.log(`serving ${request.url}`);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ path: request.url }));
  });
  return new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(server)));
};
