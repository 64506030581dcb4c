// Sends three requests on a new HTTP/2 connection before the server has said how many it allows, and prints each outcome.
const http2 = require("node:http2");

const session = http2.connect(process.argv[2]);
const outcomes = ["/healthz", "/readyz", "/livez"].map((path) => new Promise((resolve) => {
  const request = session.request({ ":path": path });
  request.on("response", (headers) => resolve(`${path} ${headers[":status"]}`));
  request.on("error", (error) => resolve(`${path} ${error.message}`));
  request.resume();
}));
Promise.all(outcomes).then((lines) => {
  console.log(lines.join("\n"));
  session.close();
});
