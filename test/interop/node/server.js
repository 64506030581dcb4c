// Node's own health service, at the address given. SIGUSR2 flips "shop.Cart", and SIGTERM stops gracefully.
const grpc = require("@grpc/grpc-js");
const { HealthImplementation } = require("grpc-health-check");

const health = new HealthImplementation({ "shop.Cart": "SERVING" });
const server = new grpc.Server();
health.addToServer(server);

let serving = true;
process.on("SIGUSR2", () => {
  serving = !serving;
  health.setStatus("shop.Cart", serving ? "SERVING" : "NOT_SERVING");
});
process.on("SIGTERM", () => server.tryShutdown(() => process.exit(0)));

server.bindAsync(process.argv[2], grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
