// A server with no health service, at the address given. Ping answers, and Get finds nothing.
const grpc = require("@grpc/grpc-js");

const bytes = (value) => value;
const method = (name) => ({ path: `/shop.Cart/${name}`, requestDeserialize: bytes, responseSerialize: bytes });
const server = new grpc.Server();
server.addService(
  { Ping: method("Ping"), Get: method("Get") },
  {
    Ping: (_, reply) => reply(null, Buffer.alloc(0)),
    Get: (_, reply) => reply({ code: grpc.status.NOT_FOUND, details: "no such cart" }),
  },
);

server.bindAsync(process.argv[2], grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
